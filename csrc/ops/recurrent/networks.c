// The recurrent operators: their checks, autocast, and the loop over layers and directions.
#include "generated/ops/recurrent/networks.h"

#include "ops/recurrent/recurrent.h"

typedef struct {
    const char *name;
    CellKind kind;
    TensorList states, params;
    bool has_biases;
    int64_t layers;
    double dropout;
    bool train, bidirectional;
} Network;

static const char *const operand_names[] = {"input", "hidden0", "hidden1", "w_ih",
                                            "w_hh",  "b_ih",    "b_hh",    "w_hr"};

static bool check_states(const char *name, CellKind kind, TensorList states) {
    return kind != CELL_LSTM || states.count == 2 ||
           fail(PyExc_RuntimeError, "%s expects two hidden states, but got %ld", name,
                states.count);
}

static bool check_shapes(const char *name, Tensor *const *operands, const Recurrence *r) {
    for (int i = 0; i < OPERAND_COUNT; i++) {
        int rank = i == B_IH || i == B_HH ? 1 : 2;
        if (operands[i] && operands[i]->ndim != rank)
            return fail(PyExc_RuntimeError, "%s: %s must be %d-D, but has shape %s", name,
                        operand_names[i], rank, SHAPE_TEXT(operands[i]));
    }
    int64_t features = operands[W_IH]->sizes[1], shown = operands[W_HH]->sizes[1];
    int64_t units = operands[W_HR] ? operands[W_HR]->sizes[1] : shown;
    if (operands[INPUT]->sizes[1] != features)
        return fail(PyExc_RuntimeError,
                    "%s: input has inconsistent input_size: got %ld expected %ld", name,
                    operands[INPUT]->sizes[1], features);
    if (!shown || !units)
        return fail(PyExc_RuntimeError, "%s: hidden_size must be greater than zero", name);
    for (int i = HIDDEN; i <= CELL && operands[i]; i++) {
        const int64_t *sizes = operands[i]->sizes, expected = i == CELL ? units : shown;
        if (sizes[0] != r->batch)
            return fail(PyExc_RuntimeError,
                        "%s: Input batch size %ld doesn't match %s batch size %ld", name, r->batch,
                        operand_names[i], sizes[0]);
        if (sizes[1] != expected)
            return fail(PyExc_RuntimeError,
                        "%s: %s has inconsistent hidden_size: got %ld, expected %ld", name,
                        operand_names[i], sizes[1], expected);
    }
    for (int i = W_IH; i < OPERAND_COUNT; i++) {
        int64_t rows = i == W_HR ? shown : gate_count(r->kind) * units;
        if (operands[i] && operands[i]->sizes[0] != rows)
            return fail(PyExc_RuntimeError, "%s: %s must have %ld rows, but has shape %s", name,
                        operand_names[i], rows, SHAPE_TEXT(operands[i]));
    }
    return true;
}

// Autocast lowers the input and the weights. It lowers the states too wherever PyTorch has a fused
// kernel: on a GPU, and for an LSTM over whole sequences on the CPU.
static Tensors *checked_layer(const char *name, Tensor *const *given, Recurrence r, bool is_cell) {
    TRY(check_shapes(name, given, &r));
    Device device = given[INPUT]->device;
    bool casts = autocast_enabled(device.type) && autocast_applies(given[INPUT], device.type);
    bool fused_lstm = r.kind == CELL_LSTM && !is_cell && r.batch_sizes.count < 0 && !given[W_HR];
    bool lowers_states = device.type == DEVICE_CUDA || r.kind < CELL_GRU || fused_lstm;
    OWNED Tensors *owner = TRY(tensors_new(OPERAND_COUNT));
    Tensor *operands[OPERAND_COUNT] = {0};
    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (!(operands[i] = given[i]))
            continue;
        if (!same_device(given[i]->device, device))
            return fail(PyExc_RuntimeError,
                        "%s: Expected all tensors to be on the same device, but input is on %s and "
                        "%s on %s",
                        name, device_text(device).text, operand_names[i],
                        device_text(given[i]->device).text);
        if (!casts || !autocast_applies(given[i], device.type)) {
            TRY(check_same_dtype(name, "input", given[INPUT], operand_names[i], given[i]));
        } else if (lowers_states || (i != HIDDEN && i != CELL)) {
            operands[i] = TRY(autocast_tensor(given[i], autocast_dtype(device.type)));
            tensors_put(owner, i, operands[i]);
        }
    }
    TRY(check_kind(name, operands[INPUT], KINDS_INEXACT));
    SCOPED_SET(thread_state.autocast_enabled, 0);
    return recurrent_layer(operands, r);
}

// How many of `params` belong to each layer and direction, or -1.
static int count_params(const Network *net) {
    int64_t parts = net->states.items[0]->ndim == 3 ? net->states.items[0]->sizes[0] : 0;
    int directions = 1 + net->bidirectional, plain = net->has_biases ? 4 : 2;
    for (int i = 0; i < net->states.count; i++) {
        const Tensor *state = net->states.items[i];
        if (!parts || state->ndim != 3 || state->sizes[0] != parts || parts % directions ||
            parts / directions != net->layers) {
            set_error(PyExc_RuntimeError,
                      "%s: Expected a 3-D hidden state for %ld layers in %d directions, got %s",
                      net->name, net->layers, directions, SHAPE_TEXT(state));
            return -1;
        }
    }
    int64_t each = net->params.count / parts;
    if (net->params.count % parts == 0 &&
        (each == plain || (net->kind == CELL_LSTM && each == plain + 1)))
        return (int)each;
    set_error(PyExc_RuntimeError,
              "%s: got an incorrect number of RNN parameters: %ld for %ld layers in %d directions",
              net->name, net->params.count, net->layers, directions);
    return -1;
}

static Tensors *run_part(const Network *net, Tensor *rows, Recurrence r, int64_t part, int each) {
    Tensor *const *params = net->params.items + part * each;
    OWNED Tensor *hidden = TRY(mt_select(net->states.items[0], 0, part));
    OWNED Tensor *cell = r.kind == CELL_LSTM ? TRY(mt_select(net->states.items[1], 0, part)) : NULL;
    Tensor *operands[OPERAND_COUNT] = {rows, hidden, cell, params[0], params[1]};
    if (net->has_biases)
        operands[B_IH] = params[2], operands[B_HH] = params[3];
    if (each % 2)
        operands[W_HR] = params[each - 1];
    return checked_layer(net->name, operands, r, false);
}

static Tensors *run_network(const Network *net, Tensor *input, IntList batch_sizes, int64_t batch) {
    TRY(check_states(net->name, net->kind, net->states));
    int each = TRY_INT(count_params(net)), directions = 1 + net->bidirectional;
    int64_t parts = net->layers * directions;
    OWNED Tensors *hiddens = TRY(tensors_new(parts));
    OWNED Tensors *cells = TRY(tensors_new(parts));
    OWNED Tensor *rows = RETAIN(input);
    for (int64_t part = 0; part < parts; part += directions) {
        if (part && net->train && net->dropout != 0)
            REPLACE(rows, TRY(mt_dropout(rows, net->dropout, true)));
        OWNED Tensors *outputs = TRY(tensors_new(directions));
        for (int side = 0; side < directions; side++) {
            Recurrence r = {net->kind, side, false, batch_sizes, batch, rows->sizes[0]};
            OWNED Tensors *results = TRY(run_part(net, rows, r, part + side, each));
            tensors_put(outputs, side, RETAIN(tensors_at(results, 0)));
            tensors_put(hiddens, part + side, RETAIN(tensors_at(results, 1)));
            tensors_put(cells, part + side, RETAIN(tensors_at(results, 2)));
        }
        REPLACE(rows, TRY(net->bidirectional ? mt_cat(tensors_list(outputs), 1)
                                             : RETAIN(tensors_at(outputs, 0))));
    }
    OWNED Tensor *hidden = TRY(mt_stack(tensors_list(hiddens), 0));
    if (net->kind != CELL_LSTM)
        return PACK(rows, hidden);
    OWNED Tensor *cell = TRY(mt_stack(tensors_list(cells), 0));
    return PACK(rows, hidden, cell);
}

static Tensors *run_padded(const Network *net, Tensor *input, bool batch_first) {
    if (input->ndim != 3)
        return fail(PyExc_RuntimeError, "%s: input must have 3 dimensions, but has shape %s",
                    net->name, SHAPE_TEXT(input));
    int64_t steps = input->sizes[batch_first], batch = input->sizes[!batch_first];
    if (!steps)
        return fail(PyExc_RuntimeError, "%s: Expected sequence length to be larger than 0 in RNN",
                    net->name);
    OWNED Tensor *rows = TRY(batch_first ? mt_transpose(input, 0, 1) : RETAIN(input));
    REPLACE(rows, TRY(mt_flatten(rows, 0, 1)));
    OWNED Tensors *results = TRY(run_network(net, rows, NO_INTS, batch));
    Tensor *output = tensors_at(results, 0);
    TRY(tensors_put(results, 0, mt_view(output, INTS(steps, batch, output->sizes[1]))));
    if (batch_first)
        TRY(tensors_put(results, 0, mt_transpose(tensors_at(results, 0), 0, 1)));
    return RETAIN(results);
}

static Tensors *run_packed(const Network *net, Tensor *data, Tensor *batch_sizes) {
    if (data->ndim != 2 || batch_sizes->ndim != 1 || !batch_sizes->numel ||
        batch_sizes->dtype != DTYPE_INT64 || batch_sizes->device.type != DEVICE_CPU)
        return fail(
            PyExc_RuntimeError,
            "%s: expected 2-D data and batch_sizes as a 1D CPU int64 tensor, but got shapes "
            "%s and %s, the latter of %s on %s",
            net->name, SHAPE_TEXT(data), SHAPE_TEXT(batch_sizes), dtype_name(batch_sizes->dtype),
            device_text(batch_sizes->device).text);
    OWNED Tensor *copy = TRY(mt_clone(batch_sizes, FORMAT_CONTIGUOUS)); // nobody else can change it
    IntList sizes = {TRY(tensor_data(copy)), copy->numel};
    int64_t left = data->sizes[0];
    for (int64_t i = 0; i < sizes.count && left >= 0; i++) {
        bool valid = sizes.items[i] > 0 && (!i || sizes.items[i] <= sizes.items[i - 1]);
        left = valid ? left - sizes.items[i] : -1;
    }
    if (left)
        return fail(
            PyExc_RuntimeError,
            "%s: batch_sizes must be positive, never rise, and sum to the %ld rows of data, "
            "but are %s",
            net->name, data->sizes[0], INTS_TEXT(sizes));
    return run_network(net, data, sizes, sizes.items[0]);
}

static Tensors *run_cell(const char *name, CellKind kind, Tensor *const *operands) {
    int64_t batch = size_at(operands[INPUT], 0);
    return checked_layer(name, operands, (Recurrence){kind, false, false, NO_INTS, batch, batch},
                         true);
}

static Tensor *next_hidden(const char *name, CellKind kind, Tensor *const *operands) {
    OWNED Tensors *results = TRY(run_cell(name, kind, operands));
    return RETAIN(tensors_at(results, 0));
}

/* op lstm(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers,
 *     float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
 *   A long short-term memory network. Gives the output and the last states.
 *   forms: function
 */
static Tensors *lstm(Tensor *input, TensorList hx, TensorList params, bool has_biases,
                     int64_t num_layers, double dropout, bool train, bool bidirectional,
                     bool batch_first) {
    Network net = {"lstm",     CELL_LSTM, hx,    params,       has_biases,
                   num_layers, dropout,   train, bidirectional};
    return run_padded(&net, input, batch_first);
}

/* op lstm.packed(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool has_biases,
 *     int num_layers, float dropout, bool train, bool bidirectional) -> Tensor[]
 *   forms: function
 */
static Tensors *lstm_packed(Tensor *data, Tensor *batch_sizes, TensorList hx, TensorList params,
                            bool has_biases, int64_t num_layers, double dropout, bool train,
                            bool bidirectional) {
    Network net = {"lstm",     CELL_LSTM, hx,    params,       has_biases,
                   num_layers, dropout,   train, bidirectional};
    return run_packed(&net, data, batch_sizes);
}

/* op lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None,
 *     Tensor? b_hh=None) -> Tensor[]
 *   One step of lstm.
 *   forms: function
 */
static Tensors *lstm_cell(Tensor *input, TensorList hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                          Tensor *b_hh) {
    TRY(check_states("lstm_cell", CELL_LSTM, hx));
    Tensor *operands[OPERAND_COUNT] = {input, hx.items[0], hx.items[1], w_ih, w_hh, b_ih, b_hh};
    OWNED Tensors *results = TRY(run_cell("lstm_cell", CELL_LSTM, operands));
    return PACK(tensors_at(results, 0), tensors_at(results, 2));
}

/* op gru(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers,
 *     float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
 *   A network of gated recurrent units. Gives the output and the last state.
 *   forms: function
 */
static Tensors *gru(Tensor *input, Tensor *hx, TensorList params, bool has_biases,
                    int64_t num_layers, double dropout, bool train, bool bidirectional,
                    bool batch_first) {
    Network net = {"gru",      CELL_GRU, TENSORS(hx), params,       has_biases,
                   num_layers, dropout,  train,       bidirectional};
    return run_padded(&net, input, batch_first);
}

/* op gru.packed(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases,
 *     int num_layers, float dropout, bool train, bool bidirectional) -> Tensor[]
 *   forms: function
 */
static Tensors *gru_packed(Tensor *data, Tensor *batch_sizes, Tensor *hx, TensorList params,
                           bool has_biases, int64_t num_layers, double dropout, bool train,
                           bool bidirectional) {
    Network net = {"gru",      CELL_GRU, TENSORS(hx), params,       has_biases,
                   num_layers, dropout,  train,       bidirectional};
    return run_packed(&net, data, batch_sizes);
}

/* op gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None,
 *     Tensor? b_hh=None) -> Tensor
 *   One step of gru.
 *   forms: function
 */
static Tensor *gru_cell(Tensor *input, Tensor *hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                        Tensor *b_hh) {
    Tensor *operands[OPERAND_COUNT] = {input, hx, NULL, w_ih, w_hh, b_ih, b_hh};
    return next_hidden("gru_cell", CELL_GRU, operands);
}

/* op rnn_tanh(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers,
 *     float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
 *   An Elman network with tanh. Gives the output and the last state.
 *   forms: function
 */
static Tensors *rnn_tanh(Tensor *input, Tensor *hx, TensorList params, bool has_biases,
                         int64_t num_layers, double dropout, bool train, bool bidirectional,
                         bool batch_first) {
    Network net = {"rnn_tanh", CELL_TANH, TENSORS(hx), params,       has_biases,
                   num_layers, dropout,   train,       bidirectional};
    return run_padded(&net, input, batch_first);
}

/* op rnn_tanh.packed(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases,
 *     int num_layers, float dropout, bool train, bool bidirectional) -> Tensor[]
 *   forms: function
 */
static Tensors *rnn_tanh_packed(Tensor *data, Tensor *batch_sizes, Tensor *hx, TensorList params,
                                bool has_biases, int64_t num_layers, double dropout, bool train,
                                bool bidirectional) {
    Network net = {"rnn_tanh", CELL_TANH, TENSORS(hx), params,       has_biases,
                   num_layers, dropout,   train,       bidirectional};
    return run_packed(&net, data, batch_sizes);
}

/* op rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None,
 *     Tensor? b_hh=None) -> Tensor
 *   One step of rnn_tanh.
 *   forms: function
 */
static Tensor *rnn_tanh_cell(Tensor *input, Tensor *hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                             Tensor *b_hh) {
    Tensor *operands[OPERAND_COUNT] = {input, hx, NULL, w_ih, w_hh, b_ih, b_hh};
    return next_hidden("rnn_tanh_cell", CELL_TANH, operands);
}

/* op rnn_relu(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers,
 *     float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
 *   An Elman network with ReLU. Gives the output and the last state.
 *   forms: function
 */
static Tensors *rnn_relu(Tensor *input, Tensor *hx, TensorList params, bool has_biases,
                         int64_t num_layers, double dropout, bool train, bool bidirectional,
                         bool batch_first) {
    Network net = {"rnn_relu", CELL_RELU, TENSORS(hx), params,       has_biases,
                   num_layers, dropout,   train,       bidirectional};
    return run_padded(&net, input, batch_first);
}

/* op rnn_relu.packed(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases,
 *     int num_layers, float dropout, bool train, bool bidirectional) -> Tensor[]
 *   forms: function
 */
static Tensors *rnn_relu_packed(Tensor *data, Tensor *batch_sizes, Tensor *hx, TensorList params,
                                bool has_biases, int64_t num_layers, double dropout, bool train,
                                bool bidirectional) {
    Network net = {"rnn_relu", CELL_RELU, TENSORS(hx), params,       has_biases,
                   num_layers, dropout,   train,       bidirectional};
    return run_packed(&net, data, batch_sizes);
}

/* op rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None,
 *     Tensor? b_hh=None) -> Tensor
 *   One step of rnn_relu.
 *   forms: function
 */
static Tensor *rnn_relu_cell(Tensor *input, Tensor *hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                             Tensor *b_hh) {
    Tensor *operands[OPERAND_COUNT] = {input, hx, NULL, w_ih, w_hh, b_ih, b_hh};
    return next_hidden("rnn_relu_cell", CELL_RELU, operands);
}

#include "generated/ops/recurrent/networks.inc"
