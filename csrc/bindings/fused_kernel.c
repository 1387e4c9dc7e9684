// The Python side of fusion: logging an operator's kernels, and the callable that replaces several.
// The planner in compiler/_fusion is its only client, and is trusted with the distances it gives.
#include "generated/bindings/fused_kernel.h"

#include "bindings/binding.h"
#include "bindings/objects.h"
#include "core/params/fused.h"
#include "cuda/compile.h"
#include "cuda/sources.h"
#include "ops/dispatch/kernel_log.h"

enum { MOST_ITEMS = 4096 }; // places, steps or sweeps; the kernel keeps their state on its stack

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Device device;
    // Meta tensors with the geometry of the outputs and inputs. A number's example is itself.
    Tensors *outputs, *inputs, *constants;
    PyObject *plan; // keeps the strings alive
    FusedProgram program;
} FusedKernel;

static Tensor *tensor_or_number(PyObject *object) {
    if (is_tensor(object))
        return RETAIN((Tensor *)object);
    Scalar value;
    Match match = match_number(object, &value);
    if (match == MATCH_NO)
        return fail(PyExc_TypeError, "a fused kernel takes tensors and numbers, but got %s",
                    Py_TYPE(object)->tp_name);
    return match == MATCH_YES ? wrap_number(value) : NULL;
}

static bool same_strides(const Tensor *a, const Tensor *b) {
    for (int d = 0; d < a->ndim; d++)
        if (a->sizes[d] > 1 && a->strides[d] != b->strides[d])
            return false;
    return true;
}

// The argument as the kernel expects it, which is a copy if it lies otherwise in memory.
static Tensor *fitting_input(const FusedKernel *self, int64_t index, PyObject *argument) {
    OWNED Tensor *input = TRY(tensor_or_number(argument));
    const Tensor *example = tensors_at(self->inputs, index);
    Device device = is_meta(example) ? self->device : CPU_DEVICE;
    if (input->dtype != example->dtype || !same_shape(input, example) ||
        !same_device(input->device, device))
        return fail(PyExc_RuntimeError,
                    "a fused kernel expected input %ld to be %s of shape %s on %s, but got %s of "
                    "shape %s on %s",
                    index, dtype_name(example->dtype), SHAPE_TEXT(example),
                    device_text(device).text, dtype_name(input->dtype), SHAPE_TEXT(input),
                    device_text(input->device).text);
    if (LIKELY(same_strides(input, example) && !input->conj && !input->neg))
        return RETAIN(input);
    SCOPED_SET(thread_state.inside_primitive, true);
    OWNED Tensor *copy =
        TRY(tensor_empty_strided(shape_of(example), example->strides, input->dtype, device));
    return mt_copy_(copy, input, false);
}

static PyObject *call_kernel(PyObject *object, PyObject *const *args, size_t flagged,
                             PyObject *names) {
    const FusedKernel *self = (FusedKernel *)object;
    int64_t count = PyVectorcall_NARGS(flagged), constants = tensors_count(self->constants);
    if (count != tensors_count(self->inputs) || (names && PyTuple_GET_SIZE(names)))
        return fail(PyExc_TypeError, "this fused kernel takes %ld positional inputs, but got %ld",
                    tensors_count(self->inputs), count);
    OWNED Tensors *inputs = TRY(tensors_new(count + constants));
    for (int64_t i = 0; i < count; i++)
        TRY(tensors_put(inputs, i, fitting_input(self, i, args[i])));
    for (int64_t i = 0; i < constants; i++)
        tensors_put(inputs, count + i, RETAIN(tensors_at(self->constants, i)));
    OWNED Tensors *outputs = TRY(tensors_new(tensors_count(self->outputs)));
    for (int64_t i = 0; i < tensors_count(outputs); i++) {
        const Tensor *like = tensors_at(self->outputs, i);
        TRY(tensors_put(
            outputs, i,
            tensor_empty_strided(shape_of(like), like->strides, like->dtype, self->device)));
    }
    TRY(run_fused(tensors_list(outputs), tensors_list(inputs), &self->program));
    return RETAIN((PyObject *)outputs);
}

static bool refuse_plan(void) { return fail(PyExc_ValueError, "malformed plan of a fused kernel"); }

static int read_dtype(PyObject *object, void *dtype) {
    Match match = match_dtype(object, dtype);
    return match == MATCH_YES || (match == MATCH_NO && refuse_plan());
}

// Reads a tuple of at most `most` integers, each at least 0 and below `limit`.
static bool read_ints(PyObject *tuple, int64_t *items, int64_t most, int64_t limit) {
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) > most)
        return refuse_plan();
    for (int64_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        items[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, i));
        if (items[i] < 0 || items[i] >= limit)
            return PyErr_Occurred() ? false : refuse_plan();
    }
    return true;
}

static int64_t tensor_total(const FusedKernel *self) {
    return tensors_count(self->outputs) + tensors_count(self->inputs) +
           tensors_count(self->constants);
}

static bool read_place(const FusedKernel *self, PyObject *item, FusedPlace *place) {
    PyObject *unit_steps;
    TRY(PyArg_Parse(item, "(iO&lOllll)", &place->tensor, read_dtype, &place->dtype, &place->offset,
                    &unit_steps, &place->column_step, &place->row_step, &place->column_stride,
                    &place->row_stride));
    TRY((place->tensor >= IN_SCRATCH && place->tensor < tensor_total(self)) || refuse_plan());
    return read_ints(unit_steps, place->unit_steps, FUSED_AXES, INT64_MAX);
}

static bool read_step(const FusedKernel *self, PyObject *item, FusedStep *step) {
    PyObject *places, *scalars, *kernel;
    int root;
    TRY(PyArg_Parse(item, "(iOOO&Oidp)", &step->action, &places, &kernel, read_dtype,
                    &step->arithmetic, &scalars, &step->reduce.kind, &step->reduce.divisor, &root));
    step->reduce.root = root;
    if (step->action == FUSED_APPLY)
        step->kernel = TRY(PyCapsule_GetPointer(kernel, POINTWISE_CAPSULE));
    return read_ints(places, step->places, MAX_OPERANDS, self->program.loops.place_count) &&
           read_ints(scalars, step->scalars, MAX_POINTWISE_SCALARS, tensor_total(self));
}

static void *room_for(PyObject *tuple, int *count, size_t size) {
    TRY((PyTuple_Check(tuple) && Py_SIZE(tuple) > 0 && Py_SIZE(tuple) <= MOST_ITEMS) ||
        refuse_plan());
    *count = (int)Py_SIZE(tuple);
    void *room = PyMem_Calloc(*count, size);
    return room ? room : PyErr_NoMemory();
}

static bool read_loops(FusedKernel *self) {
    FusedLoops *loops = &self->program.loops;
    PyObject *sizes, *places, *steps, *sweeps;
    TRY(PyArg_Parse(self->plan, "(O(ll)(ll)lilOOO)", &sizes, &loops->unit_columns,
                    &loops->unit_rows, &loops->block_columns, &loops->block_rows,
                    &loops->scratch_bytes, &loops->fetched, &loops->fetch_lead, &places, &steps,
                    &sweeps));
    TRY(read_ints(sizes, loops->sizes, FUSED_AXES, INT64_MAX));
    loops->axes = (int)PyTuple_GET_SIZE(sizes);
    loops->places = TRY(room_for(places, &loops->place_count, sizeof(FusedPlace)));
    loops->steps = TRY(room_for(steps, &loops->step_count, sizeof(FusedStep)));
    loops->sweeps = TRY(room_for(sweeps, &loops->sweep_count, sizeof(FusedSweep)));
    for (int i = 0; i < loops->place_count; i++)
        TRY(read_place(self, PyTuple_GET_ITEM(places, i), &loops->places[i]));
    for (int i = 0; i < loops->step_count; i++)
        TRY(read_step(self, PyTuple_GET_ITEM(steps, i), &loops->steps[i]));
    for (int i = 0; i < loops->sweep_count; i++) {
        FusedSweep *sweep = &loops->sweeps[i];
        int per_row;
        TRY(PyArg_Parse(PyTuple_GET_ITEM(sweeps, i), "(iip)", &sweep->first, &sweep->end,
                        &per_row));
        sweep->per_row = per_row;
    }
    return true;
}

static bool read_source(FusedKernel *self) {
    FusedProgram *program = &self->program;
    const char *name, *text, **faults = program->faults;
    TRY(PyArg_Parse(self->plan, "(ssli(zzzz))", &name, &text, &program->blocks, &program->threads,
                    faults, faults + 1, faults + 2, faults + 3));
    TRY_OK(cuda_add_source(name, text, &program->file));
    return true;
}

static Tensors *as_tensors(PyObject *tuple) {
    OWNED Tensors *tensors = TRY(tensors_new(PyTuple_GET_SIZE(tuple)));
    for (int64_t i = 0; i < tensors_count(tensors); i++)
        TRY(tensors_put(tensors, i, tensor_or_number(PyTuple_GET_ITEM(tuple, i))));
    return RETAIN(tensors);
}

// FusedKernel(device, outputs, inputs, constants, plan)
static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED) {
    PyObject *device, *outputs, *inputs, *constants, *plan;
    TRY(PyArg_ParseTuple(args, "OO!O!O!O!", &device, &PyTuple_Type, &outputs, &PyTuple_Type,
                         &inputs, &PyTuple_Type, &constants, &PyTuple_Type, &plan));
    OWNED FusedKernel *self = (FusedKernel *)TRY(type->tp_alloc(type, 0));
    self->vectorcall = call_kernel;
    self->plan = Py_NewRef(plan);
    self->outputs = TRY(as_tensors(outputs));
    self->inputs = TRY(as_tensors(inputs));
    self->constants = TRY(as_tensors(constants));
    if (match_device(device, &self->device) != MATCH_YES || tensor_total(self) > FUSED_TENSORS ||
        !tensors_count(self->outputs)) {
        TRY(!PyErr_Occurred() && refuse_plan());
    }
    TRY(self->device.type == DEVICE_CUDA ? read_source(self) : read_loops(self));
    return RETAIN((PyObject *)self);
}

static void kernel_dealloc(PyObject *object) {
    FusedKernel *self = (FusedKernel *)object;
    Py_XDECREF(self->outputs);
    Py_XDECREF(self->inputs);
    Py_XDECREF(self->constants);
    Py_XDECREF(self->plan);
    PyMem_Free(self->program.loops.places);
    PyMem_Free(self->program.loops.steps);
    PyMem_Free(self->program.loops.sweeps);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *kernel_name(PyObject *self UNUSED, void *closure UNUSED) {
    return PyUnicode_FromString("fused");
}

static PyObject *kernel_plan(PyObject *self, void *closure UNUSED) {
    return Py_NewRef(((FusedKernel *)self)->plan);
}

/* stub
 * class _FusedKernel:
 *     plan: tuple[Any, ...]
 *     def __init__(self, device: Any, outputs: Any, inputs: Any, constants: Any, plan: Any) -> None: ...
 *     def __call__(self, *inputs: Any) -> tuple[Tensor, ...]: ...
 */

static PyTypeObject FusedKernelType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C._FusedKernel",
    .tp_doc = "Several operators as one kernel. A call gives a tuple of tensors with no history.",
    .tp_basicsize = sizeof(FusedKernel),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(FusedKernel, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_new = kernel_new,
    .tp_dealloc = kernel_dealloc,
    .tp_getset = (PyGetSetDef[]){{.name = "__name__", .get = kernel_name},
                                 {.name = "plan", .get = kernel_plan},
                                 {0}},
};

MODULE_SETUP(fused_kernel) { return add_type(module, &FusedKernelType); }

/* def _log_kernels(object function) -> Any
 *   Calls the function in a thread's plainest modes. Gives its result and the fusible kernels that
 *   it asked of the meta device.
 *   module: _C
 */
static PyObject *log_kernels(PyObject *function) {
    OWNED PyObject *log = TRY(PyList_New(0));
    SCOPED_SET(kernel_log, log);
    ThreadState outer = thread_state;
    thread_state = (ThreadState){.grad_disabled = true, .overrides = OVERRIDES_DISABLED};
    PyObject *result = PyObject_CallNoArgs(function);
    thread_state = outer;
    return result ? Py_BuildValue("NO", result, log) : NULL;
}

/* def _device_source(str name) -> str
 *   The text of a CUDA program.
 *   module: _C
 */
static PyObject *device_source(const char *name) {
    const DeviceProgram *source = cuda_find_source(name);
    if (!source)
        return fail(PyExc_KeyError, "there is no CUDA source '%s'", name);
    return PyUnicode_FromString(source->text);
}

#include "generated/bindings/fused_kernel.inc"
