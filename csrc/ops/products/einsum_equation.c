#include "ops/products/einsum.h"

// Symbols are A-Z, a-z, and then the dimensions of the ellipsis, which are aligned at the right.
enum { LETTERS = 52, SYMBOLS = LETTERS + MAX_DIMS };

// The subscripts of one operand, or of the output.
typedef struct {
    int count, ellipsis; // how many letters in all, and before the ellipsis (-1 without one)
    uint8_t letters[MAX_DIMS];
} Word;

static Text symbol_text(int symbol) {
    if (symbol >= LETTERS)
        return (Text){"..."};
    return (Text){{(char)(symbol < 26 ? 'A' + symbol : 'a' + symbol - 26)}};
}

static bool is_arrow(const char *text) { return text[0] == '-' && text[1] == '>'; }

// Stops at a comma, the arrow or the end.
static bool read_word(const char *equation, const char **cursor, Word *word) {
    word->count = 0, word->ellipsis = -1;
    const char *at = *cursor;
    for (; *at && *at != ',' && !is_arrow(at); at++) {
        bool upper = *at >= 'A' && *at <= 'Z', lower = *at >= 'a' && *at <= 'z';
        if (upper || lower) {
            TRY(check_rank("einsum()", word->count + 1));
            word->letters[word->count++] = upper ? *at - 'A' : *at - 'a' + 26;
        } else if (word->ellipsis < 0 && strncmp(at, "...", 3) == 0) {
            word->ellipsis = word->count;
            at += 2;
        } else if (*at == '.') {
            return fail(PyExc_RuntimeError,
                        "einsum(): found '.' at index %td that is not part of any ellipsis, or "
                        "starts a second one",
                        at - equation);
        } else if (*at != ' ') {
            return fail(PyExc_RuntimeError,
                        "einsum(): invalid subscript given at index %td in the equation string, "
                        "subscripts must be in [a-zA-Z]",
                        at - equation);
        }
    }
    *cursor = at;
    return true;
}

static void spell_out(const Word *word, int ndim, uint8_t *symbols) {
    int covered = ndim - word->count, start = word->ellipsis < 0 ? ndim : word->ellipsis;
    for (int d = 0; d < ndim; d++)
        symbols[d] = d < start             ? word->letters[d]
                     : d < start + covered ? SYMBOLS - covered + d - start
                                           : word->letters[d - covered];
}

// What the operands say about each symbol.
typedef struct {
    int64_t sizes[SYMBOLS], uses[SYMBOLS];
    int ellipsis_dims;
} Census;

static bool count_symbols(Census *census, const Tensor *operand, int64_t index,
                          const uint8_t *symbols) {
    for (int d = 0; d < operand->ndim; d++) {
        int symbol = symbols[d];
        int64_t size = operand->sizes[d], *known = &census->sizes[symbol];
        for (int before = 0; before < d; before++)
            if (symbols[before] == symbol && operand->sizes[before] != size)
                return fail(PyExc_RuntimeError,
                            "einsum(): subscript %s is repeated for operand %ld but the sizes "
                            "don't match, %ld != %ld",
                            symbol_text(symbol).text, index, size, operand->sizes[before]);
        if (census->uses[symbol]++ == 0 || *known == 1)
            *known = size;
        else if (size != 1 && size != *known)
            return fail(PyExc_RuntimeError,
                        "einsum(): subscript %s has size %ld for operand %ld which does not "
                        "broadcast with previously seen size %ld",
                        symbol_text(symbol).text, size, index, *known);
    }
    return true;
}

static bool read_inputs(const char *equation, const char **cursor, TensorList operands,
                        Census *census, Subscripts *subscripts) {
    for (int64_t i = 0; i < operands.count; i++) {
        Word word;
        TRY(read_word(equation, cursor, &word));
        bool continues = **cursor == ',';
        if (continues != (i + 1 < operands.count))
            return fail(
                PyExc_RuntimeError,
                "einsum(): %s operands were provided than specified in the equation: got %ld",
                continues ? "fewer" : "more", operands.count);
        *cursor += continues;
        const Tensor *operand = operands.items[i];
        if (word.ellipsis < 0 ? word.count != operand->ndim : word.count > operand->ndim)
            return fail(PyExc_RuntimeError,
                        "einsum(): the number of subscripts in the equation (%d) does not match "
                        "the number of dimensions (%d) for operand %ld",
                        word.count, operand->ndim, i);
        census->ellipsis_dims = (int)max_int(census->ellipsis_dims, operand->ndim - word.count);
        spell_out(&word, operand->ndim, subscripts[i].of_dim);
        TRY(count_symbols(census, operand, i, subscripts[i].of_dim));
    }
    return true;
}

// Without an arrow, the output is the ellipsis and then the letters used once, in order.
static bool read_output(const char *equation, const char *cursor, const Census *census,
                        Word *word) {
    if (!is_arrow(cursor)) {
        word->count = word->ellipsis = 0;
        for (int letter = 0; letter < LETTERS; letter++)
            if (census->uses[letter] == 1)
                word->letters[word->count++] = letter;
        return true;
    }
    cursor += 2;
    TRY(read_word(equation, &cursor, word));
    return !*cursor || fail(PyExc_RuntimeError,
                            "einsum(): invalid subscript given at index %td in the equation "
                            "string, subscripts must be in [a-zA-Z]",
                            cursor - equation);
}

bool read_equation(const char *equation, TensorList operands, Labels *labels,
                   Subscripts *subscripts) {
    Census census = {0};
    const char *cursor = equation;
    Word word;
    TRY(read_inputs(equation, &cursor, operands, &census, subscripts));
    TRY(read_output(equation, cursor, &census, &word));
    labels->n_output = word.count + (word.ellipsis < 0 ? 0 : census.ellipsis_dims);
    TRY(check_rank("einsum()", labels->n_output));

    uint8_t output[MAX_DIMS];
    int label_of[SYMBOLS];
    spell_out(&word, labels->n_output, output);
    memset(label_of, -1, sizeof label_of);
    labels->count = 0;
    for (int i = 0; i < labels->n_output + SYMBOLS; i++) {
        bool kept = i < labels->n_output;
        int symbol = kept ? output[i] : i - labels->n_output;
        if (census.uses[symbol] && label_of[symbol] < 0) {
            TRY(check_rank("einsum()", labels->count + 1));
            labels->sizes[labels->count] = census.sizes[symbol];
            label_of[symbol] = labels->count++;
        } else if (kept) {
            return fail(
                PyExc_RuntimeError, "einsum(): output subscript %s %s", symbol_text(symbol).text,
                census.uses[symbol] ? "appears more than once in the output"
                                    : "does not appear in the equation for any input operand");
        }
    }
    for (int64_t i = 0; i < operands.count; i++)
        for (int d = 0; d < operands.items[i]->ndim; d++)
            subscripts[i].of_dim[d] = label_of[subscripts[i].of_dim[d]];
    return true;
}
