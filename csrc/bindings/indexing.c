// Integers, slices and None make a view; what remains of an index goes to the operator `index`.
#include "generated/bindings/indexing.h"

#include "bindings/indexing.h"
#include "bindings/overrides.h"
#include "ops/indexing/access.h"

/* stub TensorBase
 * def __getitem__(self, index: Any) -> Tensor: ...
 * def __setitem__(self, index: Any, value: Tensor | builtins.complex) -> None: ...
 */

enum {
    MAX_ITEMS = 2 * MAX_DIMS,
    LONG_SEQUENCE = 32, // from this length a list is always data, and never stands for a tuple
};

// One of the items between the commas.
typedef struct {
    enum { INTEGER, SLICE, NEW_AXIS, ELLIPSIS, TRUTH, ARRAY } kind;
    Py_ssize_t start, stop, step; // `start` is also the integer or the truth value
    Tensor *array;                // owned
} Item;

typedef struct {
    int count;
    Item items[MAX_ITEMS];
    Tensor *view;     // owned: what the basic items select
    DimMask reversed; // its dimensions whose step was negative, which a view cannot show
    int n_arrays;
    Tensor *arrays[MAX_ITEMS]; // borrowed from the items, and NULL for a dimension left whole
} Selection;

static void selection_free(Selection *selection) {
    for (int i = 0; i < selection->count; i++)
        Py_XDECREF(selection->items[i].array);
    Py_XDECREF(selection->view);
}

#define SELECTION(name)                                                                            \
    __attribute__((cleanup(selection_free))) Selection name;                                       \
    name.count = name.n_arrays = 0;                                                                \
    name.reversed = 0;                                                                             \
    name.view = NULL

static bool read_tensor_item(Item *item, Tensor *tensor) {
    if (tensor->ndim || is_inexact(tensor->dtype) || is_meta(tensor)) {
        *item = (Item){ARRAY, .array = RETAIN(tensor)};
        return true;
    }
    Scalar value;
    TRY(read_scalar(tensor, &value));
    *item = (Item){is_mask(tensor) ? TRUTH : INTEGER,
                   .start = value.above_int64 ? INT64_MAX : value.integer};
    return true;
}

static bool read_data_item(Item *item, PyObject *data, Device device) {
    OWNED Tensor *tensor = TRY(tensor_from_data(data, DTYPE_NONE, CPU_DEVICE, true));
    if (!is_mask(tensor))
        REPLACE(tensor, TRY(mt_to(tensor, device, DTYPE_INT64, false, false, FORMAT_NONE)));
    return read_tensor_item(item, tensor);
}

static bool read_item(Item *item, PyObject *object, Device device) {
    item->array = NULL;
    if (PySlice_Check(object)) {
        item->kind = SLICE;
        return PySlice_Unpack(object, &item->start, &item->stop, &item->step) == 0;
    }
    if (object == Py_None || object == Py_Ellipsis || PyBool_Check(object)) {
        item->kind = object == Py_None ? NEW_AXIS : object == Py_Ellipsis ? ELLIPSIS : TRUTH;
        item->start = object == Py_True;
        return true;
    }
    if (!PyLong_Check(object)) {
        if (is_tensor(object))
            return read_tensor_item(item, (Tensor *)object);
        if (PySequence_Check(object) || numpy_dtype_of(object) == DTYPE_BOOL)
            return read_data_item(item, object, device);
        if (!PyIndex_Check(object))
            return fail(PyExc_IndexError,
                        "only integers, slices (`:`), ellipsis (`...`), None and long or byte "
                        "Variables are valid indices (got %s)",
                        class_name(object));
    }
    item->kind = INTEGER;
    item->start = PyNumber_AsSsize_t(object, PyExc_IndexError);
    return item->start != -1 || !PyErr_Occurred();
}

// A short list with anything but numbers in it, such as [rows, columns], stands for a tuple.
static PyObject *unpack_sequence(PyObject *index) {
    if (is_tensor(index) || !PySequence_Check(index) || is_numpy_array(index) ||
        PyUnicode_Check(index) || TRY_INT(PySequence_Size(index)) >= LONG_SEQUENCE)
        return Py_NewRef(index);
    OWNED PyObject *tuple = TRY(PySequence_Tuple(index));
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (is_tensor(item) || PySequence_Check(item) || PySlice_Check(item) || item == Py_None ||
            item == Py_Ellipsis) {
            TRY(warn(PyExc_UserWarning,
                     "Using a non-tuple sequence for multidimensional indexing is deprecated; use "
                     "x[tuple(seq)] instead of x[seq]"));
            return Py_NewRef(tuple);
        }
    }
    return Py_NewRef(index);
}

static bool read_items(Selection *selection, PyObject *index, Device device) {
    OWNED PyObject *whole = PyTuple_Check(index) ? Py_NewRef(index) : TRY(unpack_sequence(index));
    bool many = PyTuple_Check(whole);
    Py_ssize_t count = many ? Py_SIZE(whole) : 1;
    if (count > MAX_ITEMS)
        return fail(PyExc_IndexError, "too many indices for a tensor: got %zd", count);
    for (; selection->count < count; selection->count++)
        TRY(read_item(&selection->items[selection->count],
                      many ? PyTuple_GET_ITEM(whole, selection->count) : whole, device));
    return true;
}

static int dims_consumed(const Item *item) {
    if (item->kind == ARRAY)
        return is_mask(item->array) ? item->array->ndim : 1;
    return item->kind == INTEGER || item->kind == SLICE;
}

// `source_dim` is what the user calls the dimension, before earlier items dropped or added any.
static bool apply_integer(Selection *selection, int dim, int source_dim, int64_t index) {
    int64_t size = size_at(selection->view, TRY_INT(wrap_dim(dim, selection->view->ndim)));
    if (index < -size || index >= size)
        return fail(PyExc_IndexError, "index %ld is out of bounds for dimension %d with size %ld",
                    index, source_dim, size);
    REPLACE(selection->view, TRY(mt_select(selection->view, dim, index)));
    return true;
}

static bool apply_slice(Selection *selection, int dim, Item slice) {
    int64_t size = size_at(selection->view, TRY_INT(wrap_dim(dim, selection->view->ndim)));
    if (slice.step < 0) {
        Py_ssize_t length = PySlice_AdjustIndices(size, &slice.start, &slice.stop, slice.step);
        slice.stop = length ? slice.start + 1 : 0;
        slice.start = length ? slice.start + (length - 1) * slice.step : 0;
        slice.step = -slice.step;
        selection->reversed |= (DimMask)1 << dim;
    }
    if (slice.start != 0 || slice.stop < size || slice.step != 1)
        REPLACE(selection->view,
                TRY(mt_slice(selection->view, dim, slice.start, slice.stop, slice.step)));
    return true;
}

static bool apply_items(Selection *selection, Tensor *self) {
    int spare = self->ndim; // the dimensions that an ellipsis stands for
    for (int i = 0; i < selection->count; i++)
        spare -= dims_consumed(&selection->items[i]);
    if (spare < 0 && self->ndim == 0 && selection->items[0].kind == INTEGER)
        return fail(PyExc_IndexError, "invalid index of a 0-dim tensor. Use `tensor.item()` to "
                                      "convert a 0-dim tensor to a number");
    if (spare < 0)
        return fail(PyExc_IndexError, "too many indices for tensor of dimension %d: got %d",
                    self->ndim, self->ndim - spare);

    selection->view = RETAIN(self);
    int dim = 0, source_dim = 0, covered = 0; // the arrays so far cover `covered` dimensions
    for (Item *item = selection->items; item < selection->items + selection->count; item++) {
        int width = dims_consumed(item);
        if (item->kind == INTEGER) {
            TRY(apply_integer(selection, dim, source_dim, item->start));
        } else if (item->kind == SLICE) {
            TRY(apply_slice(selection, dim++, *item));
        } else if (item->kind == ELLIPSIS) {
            dim += width = spare;
            spare = 0;
        } else if (item->kind != ARRAY) {
            REPLACE(selection->view, TRY(mt_unsqueeze(selection->view, dim)));
            if (item->kind == TRUTH) // it keeps the new dimension's one index, or none
                item->array = TRY(mt_zeros(INTS(item->start != 0), DTYPE_INT64, self->device));
            else
                dim++;
        }
        source_dim += width;
        if (item->array) {
            TRY(check_rank("index", dim));
            for (; covered < dim; covered++)
                selection->arrays[selection->n_arrays++] = NULL;
            selection->arrays[selection->n_arrays++] = item->array;
            covered = dim += item->kind == TRUTH ? 1 : width;
        }
    }
    return true;
}

static bool select_items(Selection *selection, Tensor *self, PyObject *index) {
    return read_items(selection, index, self->device) && apply_items(selection, self);
}

static TensorList arrays_of(const Selection *selection) {
    return (TensorList){selection->arrays, selection->n_arrays};
}

static Tensor *flip_dims(Tensor *tensor, DimMask mask) {
    int64_t dims[MAX_DIMS], count = 0;
    FOR_EACH_BIT (d, mask) {
        dims[count++] = (int64_t)d;
    }
    return mt_flip(tensor, (IntList){dims, count});
}

static Tensor *read_selection(Tensor *self, PyObject *index) {
    SELECTION(selection);
    TRY(select_items(&selection, self, index));
    if (selection.reversed)
        REPLACE(selection.view, TRY(flip_dims(selection.view, selection.reversed)));
    if (selection.n_arrays)
        return mt_index(selection.view, arrays_of(&selection));
    return selection.view == self ? mt_alias(self) : RETAIN(selection.view);
}

static PyObject *read_subscript(Tensor *self, PyObject *index, bool simple) {
    if (simple && self->ndim) {
        Item item;
        TRY(read_item(&item, index, self->device));
        if (item.kind == INTEGER)
            return (PyObject *)mt_select(self, 0, item.start);
        if (item.step > 0)
            return (PyObject *)mt_slice(self, 0, item.start, item.stop, item.step);
    }
    return (PyObject *)read_selection(self, index);
}

PyObject *get_item(PyObject *self, PyObject *index) {
    bool simple = PySlice_Check(index) || PyLong_CheckExact(index);
    Call call = {self, &index, 1, NULL};
    if (LIKELY(simple ? !has_override(self) && !has_function_mode() : !is_overridden(&call))) {
        PyObject *result = read_subscript((Tensor *)self, index, simple);
        if (LIKELY(result) || !failed_on_override(&call))
            return result;
    }
    return call_method_overrides("__getitem__", &call);
}

// As in NumPy, a value may have more dimensions than its place, if the leading ones have size 1.
static Tensor *without_leading_ones(Tensor *value, int ndim) {
    int extra = 0;
    while (value->ndim - extra > ndim && value->sizes[extra] == 1)
        extra++;
    return extra ? mt_view(value, (IntList){value->sizes + extra, value->ndim - extra})
                 : RETAIN(value);
}

static Tensor *assign_number(Tensor *target, TensorList arrays, Scalar number) {
    if (!arrays.count)
        return mt_fill_(target, number);
    OWNED Tensor *value = TRY(number_for("index_put_", number, target));
    return mt_index_put_(target, arrays, value, false);
}

static Tensor *assign(Tensor *target, TensorList arrays, PyObject *object) {
    if (!is_tensor(object)) {
        Scalar number;
        if (!TRY_INT(match_number(object, &number)))
            return fail(PyExc_TypeError,
                        "can't assign a %s to a %s tensor; convert it with as_tensor() first",
                        class_name(object), dtype_name(target->dtype));
        return assign_number(target, arrays, number);
    }
    OWNED Tensor *value =
        TRY(without_leading_ones((Tensor *)object, arrays.count ? 0 : target->ndim));
    if (arrays.count) {
        if (value->numel == 1)
            REPLACE(value, TRY(mt_to_dtype(value, target->dtype, false, false, FORMAT_NONE)));
        return mt_index_put_(target, arrays, value, false);
    }
    if (!is_expandable(shape_of(value), shape_of(target)))
        DISCARD(mt_expand(value, shape_of(target))); // for its explanation
    return mt_copy_(target, value, false);
}

static PyObject *write_selection(PyObject *self, PyObject *index, PyObject *value) {
    if (!value)
        return fail(PyExc_TypeError, "Tensor does not support deleting items");
    Call call = {self, (PyObject *[]){index, value}, 2, NULL};
    if (UNLIKELY(is_overridden(&call)))
        return call_method_overrides("__setitem__", &call);
    SELECTION(selection);
    if (!select_items(&selection, (Tensor *)self, index))
        return failed_on_override(&call) ? call_method_overrides("__setitem__", &call) : NULL;
    if (!selection.reversed)
        return (PyObject *)assign(selection.view, arrays_of(&selection), value);
    OWNED Tensor *mirror = TRY(flip_dims(selection.view, selection.reversed));
    DISCARD(assign(mirror, arrays_of(&selection), value));
    OWNED Tensor *written = TRY(flip_dims(mirror, selection.reversed));
    return (PyObject *)mt_copy_(selection.view, written, false);
}

int set_item(PyObject *self, PyObject *index, PyObject *value) {
    OWNED PyObject *result = write_selection(self, index, value);
    return result ? 0 : -1;
}
