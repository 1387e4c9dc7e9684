// The graph node of a declared operator: it saves what the needed formulas name, and runs them.
#include "generated/ops/dispatch/record.h"

#include "autograd/history.h"

// The node's saved tensors are the kept arguments in order, and then the kept results.
typedef struct {
    uint32_t kept, saves_results;
    Value args[]; // lists keep their counts, and point nowhere
} Record;

// Baseline x86-64 has no instruction for this, and the masks are short.
static inline int count_bits(uint32_t mask) {
    int count = 0;
    for (; mask; mask &= mask - 1)
        count++;
    return count;
}

static inline int64_t count_tensors(const Operator *op, const Value *args, uint32_t mask) {
    int64_t count = count_bits(mask & ~op->lists);
    FOR_EACH_BIT (i, mask & op->lists) {
        count += max_int(args[i].tensors.count, 0);
    }
    return count;
}

// Copies into the node whatever a value points to.
static bool keep_value(Node *node, ParamType type, Value *value) {
    if (type == PARAM_INTS && value->ints.count > 0)
        value->ints.items =
            TRY(node_keep(node, value->ints.items, value->ints.count * sizeof(int64_t)));
    else if (type == PARAM_FLOATS && value->floats.count > 0)
        value->floats.items =
            TRY(node_keep(node, value->floats.items, value->floats.count * sizeof(double)));
    else if (type == PARAM_STRING && value->string)
        value->string = TRY(node_keep(node, value->string, strlen(value->string) + 1));
    return true;
}

static bool save_argument(Saved *saved, Tensor *tensor, bool with_data, Tensor *overwritten) {
    if (!with_data)
        return save_outline(saved, tensor);
    if (!tensor || tensor != overwritten)
        return save_input(saved, tensor);
    OWNED Tensor *old = TRY(mt_clone(tensor, FORMAT_PRESERVE));
    return save_input(saved, old);
}

Node *record_inputs(const Operator *op, const Value *args, Tensor *overwritten) {
    Derivative *derivative = op->derivative;
    uint32_t saves = 0, outlines = 0, saves_results = 0;
    for (const Rule *rule = derivative->rules; rule < derivative->rules + derivative->n_rules;
         rule++) {
        if (derivative->n_rules == 1 || any_needs_grad(op, args, rule->inputs)) {
            saves |= rule->saves;
            outlines |= rule->outlines;
            saves_results |= rule->saves_results;
        }
    }
    uint32_t kept = (saves | outlines) & op->tensors;
    int64_t n_saved = count_tensors(op, args, kept) + count_bits(saves_results);
    OWNED Node *node = TRY(node_new(
        &derivative->node, (int)count_tensors(op, args, derivative->inputs), 1, (int)n_saved));

    // Formulas read no parameter past the last one that they name or differentiate.
    int count = 32 - __builtin_clz(saves | outlines | derivative->inputs);
    Record *record = node->state = TRY(node_reserve(node, sizeof(Record) + count * sizeof(Value)));
    record->kept = saves | outlines;
    record->saves_results = saves_results;
    FOR_EACH_BIT (i, (record->kept | derivative->inputs) & (~op->tensors | op->lists)) {
        record->args[i] = args[i];
        TRY(keep_value(node, op->params[i].type, &record->args[i]));
    }

    Edge *edge = node->edges;
    FOR_EACH_BIT (i, derivative->inputs) {
        TensorList list = tensors_of(op, args, i);
        for (int64_t k = 0; k < list.count; k++, edge++)
            if (list.items[k])
                TRY(gradient_edge(list.items[k], edge));
    }
    Saved *saved = node->saved;
    FOR_EACH_BIT (i, kept) {
        TensorList list = tensors_of(op, args, i);
        for (int64_t k = 0; k < list.count; k++)
            TRY(save_argument(saved++, list.items[k], has_bit(saves, i), overwritten));
    }
    return RETAIN(node);
}

bool record_saved_results(Node *node, TensorList results) {
    uint32_t mask = ((const Record *)node->state)->saves_results;
    Saved *saved = node->saved + node->n_saved - count_bits(mask);
    FOR_EACH_BIT (i, mask) {
        Tensor *result = (PyObject *)results.items[i] == Py_None ? NULL : results.items[i];
        TRY(save_output(saved++, result, (int)i));
    }
    return true;
}

enum { FEW_SAVED = 16 };

typedef struct {
    Tensor **items;
    int count;
    Tensor *few[FEW_SAVED];
} Unpacked;

static void unpacked_free(Unpacked *unpacked) {
    for (int i = 0; i < unpacked->count; i++)
        Py_XDECREF(unpacked->items[i]);
    if (unpacked->items != unpacked->few)
        PyMem_Free(unpacked->items);
}

static bool unpack(Node *node, const Operator *op, Unpacked *unpacked, Value *args,
                   Tensor **results) {
    const Record *record = node->state;
    if (node->n_saved > FEW_SAVED && !(unpacked->items = PyMem_New(Tensor *, node->n_saved)))
        return PyErr_NoMemory();
    for (; unpacked->count < node->n_saved; unpacked->count++)
        TRY(saved_unpack(&node->saved[unpacked->count], node, &unpacked->items[unpacked->count]));
    Tensor **next = unpacked->items;
    FOR_EACH_BIT (i, record->kept) {
        if (!has_bit(op->tensors, i)) {
            args[i] = record->args[i];
        } else if (has_bit(op->lists, i)) {
            args[i].tensors = (TensorList){next, record->args[i].tensors.count};
            next += max_int(args[i].tensors.count, 0);
        } else {
            args[i].tensor = *next++;
        }
    }
    FOR_EACH_BIT (i, record->saves_results) {
        results[i] = *next++;
    }
    return true;
}

// Formulas get zeros for the outputs that nobody used. False in `any` means that none was used.
static bool complete_grads(const Node *node, Tensor **grads, bool *any) {
    *any = false;
    for (int i = 0; i < node->n_outputs; i++)
        *any |= grads[i] != NULL;
    for (int i = 0; *any && i < node->n_outputs; i++) {
        const OutputInfo *output = &node->outputs[i];
        if (!grads[i] && output->dtype)
            grads[i] = TRY(mt_zeros(output->sizes, output->dtype, output->device));
    }
    return true;
}

// Parameter `i` has the edges from `first[i]` up to `end[i]`.
typedef struct {
    int first[MAX_PARAMS], end[MAX_PARAMS];
    uint32_t wanted; // the parameters that have an edge which is
} EdgeMap;

static inline void map_edges(EdgeMap *map, const Operator *op, const Record *record,
                             const bool *wanted) {
    int edge = 0;
    map->wanted = 0;
    FOR_EACH_BIT (i, op->derivative->inputs) {
        map->first[i] = edge;
        map->end[i] =
            edge + (has_bit(op->lists, i) ? (int)max_int(record->args[i].tensors.count, 0) : 1);
        for (; edge < map->end[i]; edge++)
            map->wanted |= (uint32_t)wanted[edge] << i;
    }
}

static inline bool run_rule(const Rule *rule, const EdgeMap *map, Backward *backward,
                            Tensor **results) {
    int at = 0;
    backward->needs = 0;
    FOR_EACH_BIT (i, rule->inputs) {
        backward->needs |= (uint32_t)has_bit(map->wanted, i) << at++;
    }
    OWNED PyObject *value = TRY(rule->formula(backward));
    bool many = PyTuple_CheckExact(value);
    at = 0;
    FOR_EACH_BIT (i, rule->inputs) {
        for (int edge = map->first[i]; edge < map->end[i]; edge++)
            results[edge] = RETAIN(many ? tensors_at((Tensors *)value, at++) : (Tensor *)value);
    }
    return true;
}

bool run_derivative(Node *node, Tensor **grads, const bool *wanted, Tensor **results) {
    const Derivative *derivative = (const Derivative *)node->cls;
    const Operator *op = derivative->op;
    Value args[MAX_PARAMS];
    Tensor *saved_results[32];
    __attribute__((cleanup(unpacked_free))) Unpacked unpacked;
    unpacked.items = unpacked.few;
    unpacked.count = 0;
    bool any;
    TRY(complete_grads(node, grads, &any));
    if (!any)
        return true;
    TRY(unpack(node, op, &unpacked, args, saved_results));

    ThreadState *state = &thread_state;
    // Tangents cannot pass through fused kernels, so the formulas then run as if for create_graph.
    bool for_tangents = state->tangent_levels && state->grad_disabled;
    SCOPED_SET(state->grad_disabled, state->grad_disabled && !for_tangents);
    SCOPED_SET(state->inside_primitive, state->grad_disabled);
    SCOPED_SET(state->autocast_enabled, 0);
    Backward backward = {args, saved_results, {grads, node->n_outputs}, 0};
    EdgeMap map;
    map_edges(&map, op, node->state, wanted);
    for (int i = 0; i < derivative->n_rules; i++)
        if (derivative->rules[i].inputs & map.wanted)
            TRY(run_rule(&derivative->rules[i], &map, &backward, results));
    for (int i = 0; UNLIKELY(for_tangents) && i < node->n_edges; i++)
        if (results[i])
            REPLACE(results[i], TRY(tensor_alias(results[i])));
    return true;
}

// A list gives a tuple.
static PyObject *expose(Node *node, const Saved *saved, int64_t count, bool list) {
    OWNED Tensors *tensors = TRY(tensors_new(count));
    for (int64_t k = 0; k < count; k++) {
        Tensor *tensor;
        TRY(saved_expose(&saved[k], node, &tensor));
        tensors_put(tensors, k, tensor);
    }
    return Py_NewRef(list ? (PyObject *)tensors : tensors->ob_item[0]);
}

PyObject *saved_by_name(Node *node, const char *name) {
    if (node->cls->backward != run_derivative || !node->state)
        return NULL;
    const Operator *op = ((const Derivative *)node->cls)->op;
    const Record *record = node->state;
    const Saved *saved = node->saved;
    FOR_EACH_BIT (i, record->kept & op->tensors) {
        int64_t count = count_tensors(op, record->args, 1u << i);
        if (strcmp(op->params[i].name, name) == 0 && count && saved->kind != SAVED_OUTLINE)
            return expose(node, saved, count, has_bit(op->lists, i));
        saved += count;
    }
    bool result = record->saves_results == 1 && strcmp(name, "result") == 0;
    return result ? expose(node, saved, 1, false) : NULL;
}
