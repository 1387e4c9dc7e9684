// A call as words on the tape, and back. The words are also the key of the cache of graphs.
#include "ops/deferral/tape.h"

extern const Operator operator_as_strided;

int find_value(const Tape *tape, int block, const Tensor *tensor) {
    int index = tape->blocks.items[block].latest;
    for (; index >= 0; index = tape->values.items[index].earlier) {
        const TapeValue *value = &tape->values.items[index];
        if (value->dtype == tensor->dtype && value->offset == tensor->offset &&
            ints_equal(value_sizes(tape, value), shape_of(tensor)) &&
            ints_equal(value_strides(tape, value), strides_of(tensor)))
            break;
    }
    return index;
}

static int add_block(Tape *tape, Storage *storage, bool is_input) {
    if (is_input)
        storage_retain(storage)->awaited++;
    else
        watch_result(storage);
    PUSH(tape->blocks, ((Block){storage, is_input, false, (int)tape->values.count, -1}));
    return (int)tape->blocks.count - 1;
}

static int add_value(Tape *tape, int block, const Tensor *tensor, bool is_input) {
    int *latest = &tape->blocks.items[block].latest;
    PUSH(tape->values,
         ((TapeValue){block, *latest, (int)tape->steps.count, is_input, tensor->dtype,
                      tensor->device, tensor->ndim, tensor->offset, tape->dimensions.count}));
    for (int d = 0; d < 2 * tensor->ndim; d++)
        PUSH(tape->dimensions,
             d < tensor->ndim ? tensor->sizes[d] : tensor->strides[d - tensor->ndim]);
    return *latest = (int)tape->values.count - 1;
}

static void put_bytes(Words *words, const void *bytes, int64_t size) {
    int64_t count = (size + 7) / 8;
    if (count <= 0)
        return;
    words->items[words->count + count - 1] = 0;
    memcpy(words->items + words->count, bytes, size);
    words->count += count;
}

static void put_list(Words *words, const void *items, int64_t count, int64_t size) {
    PUSH(*words, count);
    put_bytes(words, items, count * size);
}

static void put_number(Tape *tape, Scalar number) {
    PUSH(tape->program, number.kind ? FIRST_NUMBER - tape->numbers.count : NO_OPERAND);
    if (number.kind)
        PUSH(tape->numbers, number);
}

static void begin_step(Tape *tape, const Operator *op, bool in_place, Step *step) {
    PUSH(tape->program, (int64_t)(intptr_t)op);
    PUSH(tape->program, in_place);
    *step = (Step){op, in_place, false, 1, tape->program.count};
}

// A view of a result that the tape has not seen being made.
static void add_view(Tape *tape, int block, const Tensor *tensor) {
    Step step;
    begin_step(tape, &operator_as_strided, false, &step);
    int root = tape->blocks.items[block].root;
    tape->values.items[root].last_step = (int)tape->steps.count;
    PUSH(tape->program, root);
    put_list(&tape->program, tensor->sizes, tensor->ndim, sizeof(int64_t));
    put_list(&tape->program, tensor->strides, tensor->ndim, sizeof(int64_t));
    PUSH(tape->program, true);
    PUSH(tape->program, tensor->offset);
    PUSH(tape->program, add_value(tape, block, tensor, false));
    PUSH(tape->steps, step);
}

static void introduce(Tape *tape, const Tensor *tensor) {
    int block = find_block(tape, tensor->storage);
    if (block < 0)
        block = add_block(tape, tensor->storage, true);
    if (find_value(tape, block, tensor) >= 0)
        return;
    if (tape->blocks.items[block].is_input)
        add_value(tape, block, tensor, true);
    else
        add_view(tape, block, tensor);
}

static void put_operand(Tape *tape, const Tensor *tensor) {
    if (!tensor || tensor->wrapped) {
        put_number(tape,
                   tensor ? scalar_load(storage_data(tensor->storage), tensor->dtype) : NO_SCALAR);
        return;
    }
    int value = find_value(tape, find_block(tape, tensor->storage), tensor);
    tape->values.items[value].last_step = (int)tape->steps.count;
    PUSH(tape->program, value);
}

static void put_argument(Tape *tape, const Param *param, const Value *arg) {
    Words *words = &tape->program;
    switch (param->type) {
    case PARAM_TENSOR:
    case PARAM_OPERAND: put_operand(tape, arg->tensor); break;
    case PARAM_TENSORS:
    case PARAM_OPTIONAL_TENSORS:
        PUSH(*words, arg->tensors.count);
        for (int64_t i = 0; i < arg->tensors.count; i++)
            put_operand(tape, arg->tensors.items[i]);
        break;
    case PARAM_INTS:
    case PARAM_FLOATS: put_list(words, arg->ints.items, arg->ints.count, sizeof(int64_t)); break;
    case PARAM_STRING:
        put_list(words, arg->string, arg->string ? (int64_t)strlen(arg->string) + 1 : -1, 1);
        break;
    case PARAM_SCALAR: put_number(tape, arg->scalar); break;
    case PARAM_DTYPE: PUSH(*words, arg->dtype); break;
    case PARAM_FORMAT: PUSH(*words, arg->format); break;
    case PARAM_DEVICE: put_bytes(words, &arg->device, sizeof(Device)); break;
    default: // a number, whose bits are in the same place whatever its type
        if (param->optional)
            PUSH(*words, arg->optional_int.given);
        PUSH(*words, !param->optional || arg->optional_int.given ? arg->integer : 0);
    }
}

// With room for the worst case, nothing can fail halfway.
static bool reserve_for(Tape *tape, const Operator *op, const Value *args, TensorList results) {
    int64_t tensors = results.count, dimensions = 0, words = 2 + 2 * op->n_params;
    for (int i = 0; i < op->n_params; i++) {
        ParamType type = op->params[i].type;
        if (type == PARAM_INTS || type == PARAM_FLOATS || has_bit(op->lists, i))
            words += max_int(args[i].ints.count, 0);
        else if (type == PARAM_STRING && args[i].string)
            words += (int64_t)strlen(args[i].string) / 8;
    }
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        tensors++;
        dimensions += 2 * (int64_t)t->ndim;
    }
    for (int64_t i = 0; i < results.count; i++)
        dimensions += results.items[i] ? 2 * results.items[i]->ndim : 0;
    return RESERVE(tape->program, words + 8 * tensors + dimensions) &&
           RESERVE(tape->dimensions, dimensions + 1) && RESERVE(tape->steps, tensors + 1) &&
           RESERVE(tape->values, tensors) && RESERVE(tape->blocks, tensors) &&
           RESERVE(tape->numbers, tensors + op->n_params);
}

static int add_result(Tape *tape, const Tensor *result, int replaces) {
    if (!result)
        return NO_OPERAND;
    if (replaces >= 0) { // views of the old content no longer apply
        tape->blocks.items[replaces].latest = -1;
        return tape->blocks.items[replaces].root = add_value(tape, replaces, result, false);
    }
    int block = result->storage->deleter || result->storage->data
                    ? find_block(tape, result->storage)
                    : add_block(tape, result->storage, false);
    return add_value(tape, block, result, false);
}

bool append_step(Tape *tape, const Operator *op, const Value *args, bool in_place,
                 TensorList results, bool gives_tuple, int replaces) {
    TRY(reserve_for(tape, op, args, results));
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        if (!t->wrapped)
            introduce(tape, t);
    }
    Step step;
    begin_step(tape, op, in_place, &step);
    step.gives_tuple = gives_tuple;
    step.n_results = (int)results.count;
    for (int i = 0; i < op->n_params; i++)
        put_argument(tape, &op->params[i], &args[i]);
    for (int64_t i = 0; i < results.count; i++)
        PUSH(tape->program, add_result(tape, results.items[i], replaces));
    PUSH(tape->steps, step);
    return true;
}

static const void *take_list(const int64_t **word, int64_t *count, int64_t size) {
    *count = *(*word)++;
    const void *items = *word;
    *word += (max_int(*count, 0) * size + 7) / 8;
    return *count < 0 ? NULL : items;
}

bool decode_step(const Tape *tape, const Step *step, PyObject *const *objects, Decoded *decoded) {
    const Operator *op = step->op;
    const int64_t *word = tape->program.items + step->at;
    // The step's length bounds its lists, which must not move once an argument points to them.
    bool is_last = step == &tape->steps.items[tape->steps.count - 1];
    decoded->listed.count = 0;
    if (op->lists)
        TRY(RESERVE(decoded->listed, (is_last ? tape->program.count : step[1].at) - step->at));
    for (int i = 0; i < op->n_params; i++) {
        Value *arg = &decoded->args[i];
        int64_t count;
        switch (op->params[i].type) {
        case PARAM_TENSOR:
        case PARAM_OPERAND: arg->object = objects[*word++]; break;
        case PARAM_TENSORS:
        case PARAM_OPTIONAL_TENSORS:
            arg->tensors = (TensorList){decoded->listed.items + decoded->listed.count, *word++};
            for (int64_t k = 0; k < arg->tensors.count; k++)
                PUSH(decoded->listed, (Tensor *)objects[*word++]);
            break;
        case PARAM_INTS:
        case PARAM_FLOATS:
            arg->ints.items = take_list(&word, &arg->ints.count, sizeof(int64_t));
            break;
        case PARAM_STRING: arg->string = take_list(&word, &count, 1); break;
        case PARAM_SCALAR:
            count = decoded->numbers[i] = *word++;
            arg->scalar =
                count == NO_OPERAND ? NO_SCALAR : tape->numbers.items[FIRST_NUMBER - count];
            break;
        case PARAM_DTYPE: arg->dtype = (DType)*word++; break;
        case PARAM_FORMAT: arg->format = (MemoryFormat)*word++; break;
        case PARAM_DEVICE: memcpy(&arg->device, word++, sizeof(Device)); break;
        default:
            arg->optional_int.given = !op->params[i].optional || *word++;
            arg->integer = *word++;
        }
    }
    decoded->results = word;
    return true;
}

bool operands_init(Operands *operands, const Tape *tape) {
    operands->count = tape->numbers.count + 1 + tape->values.count;
    if (!(operands->all = (PyObject **)PyMem_Calloc(operands->count, sizeof(PyObject *))))
        return PyErr_NoMemory();
    operands->at = operands->all + tape->numbers.count + 1;
    return true;
}

void operands_free(Operands *operands) {
    for (int64_t i = 0; operands->all && i < operands->count; i++)
        Py_XDECREF(operands->all[i]);
    PyMem_Free((void *)operands->all);
}
