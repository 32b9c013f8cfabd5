/* The kernel in C. It trusts the edges that `table.py` gives it. `pure_python.py` has the same methods, and says
 * what they do.
 *
 * The plain way to run is to follow one edge for each symbol. The quick way is that of a macro machine, for which
 * the stacks are cut into blocks of `width` symbols. A *macro step* starts at a block's near end, and leaves
 * exactly one block behind when it needs a symbol from outside. It is remembered, and next time it is one look-up.
 *
 * Blocks are run-length encoded: equal ones in a row are one *stretch*, with a count. If macro steps through a
 * stretch come back to the node that they started from, and leave equal blocks behind, the whole stretch is
 * crossed at once. That is how a busy beaver takes 10^13 steps.
 *
 * So a stack is its stretches, with some loose symbols above them. A block is its symbols as the digits of one
 * number, with the top one lowest. The bottom block is filled up with EMPTY, which is 0.
 *
 * Work is counted in edges. MACRO_WORK and OPENING_WORK say how many take as long as a macro step, and as
 * turning a block back into loose symbols.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>

enum { MOST_STACKS = 64, EMPTY = 0, UNKNOWN = -1 };
enum { MACRO_WORK = 2, OPENING_WORK = 8, MACRO_BITS = 16, LONGEST_CYCLE = 32, EDGES_BETWEEN_SWEEPS = 256, SWEEP_BITS = 10 };

typedef struct { int32_t next, ticks, steps, first, end; } Edge;
typedef struct { uint64_t block, count; } Stretch;

/* The loose symbols lie from `loose` up to `top`, and there is room for them up to `limit`. */
typedef struct {
    uint16_t *top, *loose, *limit;
    Stretch *stretches;
    size_t used, room;
    uint64_t blocks;
} Stack;

/* Macro steps are kept in a cache in which a new one replaces any that has the same hash. An entry is `used` once
 * it has been written. */
typedef struct {
    uint64_t through, block;
    uint32_t from, next, ticks, steps;
    uint8_t used, to;
} MacroStep;

typedef struct {
    PyObject_HEAD
    Stack stacks[MOST_STACKS];
    MacroStep *macros;
    int count, bits, width;
} Kernel;

/* Where a run stands, and what is left of its budgets. */
typedef struct { uint32_t node; int64_t ticks, steps, work; } Position;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static size_t loose_count(const Stack *stack) { return stack->loose ? (size_t)(stack->top - stack->loose) : 0; }

/* Unless the compiler knows that a call is rare, it saves its registers for it at every edge. */
#ifdef __GNUC__
__attribute__((cold, noinline))
#endif
/* Functions that return an int give 0 when memory has run out. */
static int make_room(Stack *stack, size_t more) {
    size_t count = loose_count(stack), room = count + count / 2 + more + 64;
    uint16_t *loose = realloc(stack->loose, room * sizeof *loose);
    if (!loose) return 0;
    stack->loose = loose, stack->top = loose + count, stack->limit = loose + room;
    return 1;
}

static inline int push(Stack *stack, uint64_t block, uint64_t count) {
    stack->blocks += count;
    if (stack->used && stack->stretches[stack->used - 1].block == block) {
        stack->stretches[stack->used - 1].count += count;
        return 1;
    }
    if (stack->used == stack->room) {
        Stretch *grown = realloc(stack->stretches, (2 * stack->room + 64) * sizeof *grown);
        if (!grown) return 0;
        stack->stretches = grown, stack->room = 2 * stack->room + 64;
    }
    stack->stretches[stack->used++] = (Stretch){block, count};
    return 1;
}

static inline void drop(Stack *stack, uint64_t count) {
    if (!stack->used) return;
    stack->blocks -= count;
    if (!(stack->stretches[stack->used - 1].count -= count)) stack->used--;
}

static uint16_t symbol_of(const Kernel *self, uint64_t block, int depth) {
    return block >> self->bits * depth & ((1u << self->bits) - 1);
}

/* A first block that is short has EMPTY below it. */
static int pack(Kernel *self, Stack *stack) {
    uint64_t block = 0;
    int filled = (self->width - loose_count(stack) % self->width) % self->width;
    for (uint16_t *symbol = stack->loose; symbol < stack->top; symbol++) {
        block = block << self->bits | *symbol;
        if (++filled < self->width) continue;
        if (!push(stack, block, 1)) return 0;
        block = filled = 0;
    }
    stack->top = stack->loose;
    return 1;
}

static Stretch top_stretch(const Stack *stack) {
    return stack->used ? stack->stretches[stack->used - 1] : (Stretch){EMPTY, 1};
}

/* There are no loose symbols, and a stack always has room for one block of them. */
static uint64_t open_block(Kernel *self, Stack *stack) {
    uint64_t block = top_stretch(stack).block;
    drop(stack, 1);
    for (int depth = self->width; depth--;) *stack->top++ = symbol_of(self, block, depth);
    return block;
}

/* The cache of macro steps is large, so it is made only for a run that needs it. */
static int has_cache(Kernel *self) { return self->macros || (self->macros = calloc(1 << MACRO_BITS, sizeof(MacroStep))); }

/* The cache's entry for the macro step from this node through this block, whatever it holds now. */
static inline MacroStep *slot(const Kernel *self, uint32_t node, uint64_t block) {
    uint64_t mixed = block * 0x9E3779B97F4A7C15u + node * 0xC2B2AE3D27D4EB4Fu;
    return &self->macros[mixed >> (64 - MACRO_BITS)];
}

static inline const MacroStep *find(const Kernel *self, uint32_t node, uint64_t block) {
    const MacroStep *macro = slot(self, node, block);
    return macro->from == node && macro->through == block && macro->used ? macro : NULL;
}

/* How many macro steps through equal blocks lead back to the node of `first`, or 0. Sets their ticks and steps. */
static inline int64_t cycle(const Kernel *self, const MacroStep *first, int64_t most, int64_t *ticks, int64_t *steps) {
    const MacroStep *macro = first;
    *ticks = *steps = 0;
    for (int64_t length = 1; length <= most; length++) {
        if (!macro || macro->to != first->to || macro->block != first->block) break;
        *ticks += macro->ticks, *steps += macro->steps;
        if (macro->next == first->from && *ticks) return length;
        if (macro->next % MOST_STACKS != first->from % MOST_STACKS) break;
        macro = find(self, macro->next, first->through);
    }
    return 0;
}

/* Take macro steps for as long as they are known and fit the budgets. No stack has loose symbols. */
static int take_macro_steps(Kernel *self, Position *position) {
    Position at = *position;
    while (at.work > 0) {
        Stack *stack = &self->stacks[at.node % MOST_STACKS];
        Stretch stretch = top_stretch(stack);
        const MacroStep *macro = find(self, at.node, stretch.block);
        if (!macro || macro->ticks > at.ticks || macro->steps > at.steps) break;
        int64_t crossed = 1, took = macro->ticks, begun = macro->steps, ticks, steps;
        uint32_t next = macro->next;
        if (stretch.count > 1 && macro->to != at.node % MOST_STACKS) {
            int64_t length = cycle(self, macro, least(stretch.count, LONGEST_CYCLE), &ticks, &steps);
            int64_t rounds = length ? least(stretch.count / length, at.ticks / ticks) : 0;
            if (rounds && steps) rounds = least(rounds, at.steps / steps);
            if (rounds) crossed = rounds * length, took = rounds * ticks, begun = rounds * steps, next = at.node;
            at.work -= length;
        }
        drop(stack, crossed);
        if (!push(&self->stacks[macro->to], macro->block, crossed)) return 0;
        at = (Position){next, at.ticks - took, at.steps - begun, at.work - MACRO_WORK};
    }
    *position = at;
    return 1;
}

/* Pop a symbol and return its edge. There is none if a block must be opened first, or if the edge is unknown or
 * overdraws a budget, which sets `blocked`. */
static inline const Edge *take(const Kernel *self, Stack *stack, const Edge *edges, Position at, int *blocked) {
    uint16_t *top = stack->top, symbol = EMPTY;
    if (top != stack->loose) symbol = *--top;
    else if (self->width) return NULL;
    const Edge *edge = edges + symbol + at.node / MOST_STACKS;
    if (edge->next == UNKNOWN || edge->ticks > at.ticks || edge->steps > at.steps) return *blocked = 1, NULL;
    stack->top = top;
    return edge;
}

/* Follow the edges that carry a symbol to the partner stack and stay at their node, as a head does when it sweeps
 * over a tape. If they all take the same ticks and steps, that is only a matter of replacing symbols by a table. */
static void sweep(Kernel *self, const Edge *edges, const int32_t *pushes, Position *at) {
    uint32_t partner = (at->node % MOST_STACKS) ^ 1;
    Stack *from = &self->stacks[at->node % MOST_STACKS], *to = &self->stacks[partner];
    if (from->top == from->loose || self->bits > SWEEP_BITS) return;
    const Edge *own = edges + at->node / MOST_STACKS, first = own[from->top[-1]];
    if (first.next != (int32_t)at->node || !first.ticks || !first.steps) return;
    int64_t done = 0, most = least(at->work, least(at->ticks / first.ticks, at->steps / first.steps));
    most = least(most, least(from->top - from->loose, to->limit - to->top));
    for (uint16_t written[1 << SWEEP_BITS] = {EMPTY}, symbol; done < most; to->top[done++] = written[symbol]) {
        if (written[symbol = from->top[-1 - done]]) continue;
        const Edge edge = own[symbol];
        if (edge.next != first.next || edge.ticks != first.ticks || edge.steps != first.steps) break;
        if (edge.end - edge.first != 1 || (uint32_t)pushes[edge.first] % MOST_STACKS != partner) break;
        written[symbol] = pushes[edge.first] / MOST_STACKS;
    }
    from->top -= done, to->top += done;
    /* Each takes about a quarter of the time of another edge. */
    at->ticks -= done * first.ticks, at->steps -= done * first.steps, at->work -= done / 4;
}

/* Follow at `most` so many plain edges, until the work is used up, a block must be opened, or one is `blocked`. */
static int follow(Kernel *self, const Edge *edges, const int32_t *pushes, Position *position, int64_t most, int *blocked) {
    Position at = *position;
    const int64_t spare = at.work - least(at.work, most);
    for (const Edge *edge; at.work > spare; at.work--) {
        /* The processor predicts this branch, and so fetches a symbol before the last edge has arrived. On two
         * tapes that nearly halves the time. */
        switch (at.node % MOST_STACKS) {
            case 0: edge = take(self, &self->stacks[0], edges, at, blocked); break;
            case 1: edge = take(self, &self->stacks[1], edges, at, blocked); break;
            case 2: edge = take(self, &self->stacks[2], edges, at, blocked); break;
            case 3: edge = take(self, &self->stacks[3], edges, at, blocked); break;
            default: edge = take(self, &self->stacks[at.node % MOST_STACKS], edges, at, blocked);
        }
        if (!edge) break;
        at.node = edge->next, at.ticks -= edge->ticks, at.steps -= edge->steps;
        for (const int32_t *each = pushes + edge->first, *end = pushes + edge->end; each < end; each++) {
            Stack *target = &self->stacks[(uint32_t)*each % MOST_STACKS];
            if (target->top == target->limit && !make_room(target, 0)) return 0;
            *target->top++ = (uint32_t)*each / MOST_STACKS;
        }
    }
    *position = at;
    return 1;
}

/* Four symbols from each of two stacks as one number. They fit in a byte each, so the second's go in the gaps. */
static inline uint64_t interleaved(const uint16_t *first, const uint16_t *second) {
    uint64_t low, high;
    memcpy(&low, first, sizeof low), memcpy(&high, second, sizeof high);
    return low | high << 8;
}

/* Follow eight edges on two tapes. If each head has moved four cells, then each edge popped a symbol ahead of a head,
 * and all pushes went behind. That is remembered as a macro step, and the heads sweep on by those that are known. */
static int sweep_two(Kernel *self, const Edge *edges, const int32_t *pushes, Position *position, int *blocked) {
    Position began = *position;
    int64_t growth[4], cells = INT64_MAX;
    for (int each = 0; each < 4; each++) growth[each] = -(int64_t)loose_count(&self->stacks[each]);
    if (!follow(self, edges, pushes, position, 8, blocked)) return 0;
    for (int each = 0; each < 4; each++) growth[each] += loose_count(&self->stacks[each]);
    Position at = *position;
    int one = growth[1] < 0, two = 2 + (growth[3] < 0), way = 4 * one + two;
    if (growth[one] != -4 || growth[two] != -4 || growth[one ^ 1] != 4 || growth[two ^ 1] != 4) return 1;
    if (began.ticks - at.ticks > INT32_MAX || began.steps - at.steps > INT32_MAX) return 1;
    if (!has_cache(self)) return 0;
    Stack *ahead[] = {&self->stacks[one], &self->stacks[two]}, *behind[] = {&self->stacks[one ^ 1], &self->stacks[two ^ 1]};
    uint64_t read = interleaved(ahead[0]->top, ahead[1]->top), written = interleaved(behind[0]->top - 4, behind[1]->top - 4);
    *slot(self, began.node, read) = (MacroStep){read, written, began.node, at.node, began.ticks - at.ticks, began.steps - at.steps, 1, way};
    for (int tape = 0; tape < 2; tape++)
        cells = least(cells, least(loose_count(ahead[tape]), behind[tape]->limit - behind[tape]->top));
    for (; cells >= 4 && at.work > 0; cells -= 4) {
        const MacroStep *macro = find(self, at.node, interleaved(ahead[0]->top - 4, ahead[1]->top - 4));
        if (!macro || macro->to != way || macro->ticks > at.ticks || macro->steps > at.steps) break;
        at = (Position){macro->next, at.ticks - macro->ticks, at.steps - macro->steps, at.work - MACRO_WORK};
        for (int tape = 0; tape < 2; tape++) {
            written = macro->block >> 8 * tape & 0x00FF00FF00FF00FFu;
            memcpy(behind[tape]->top, &written, sizeof written);
            ahead[tape]->top -= 4, behind[tape]->top += 4;
        }
    }
    *position = at;
    return 1;
}

/* With no blocks, a sweep is tried now and then. A try at every edge would slow down the runs that have none. */
static int run_plain(Kernel *self, const Edge *edges, const int32_t *pushes, Position *at) {
    for (int blocked = 0; !blocked && at->work > 0;) {
        if (!follow(self, edges, pushes, at, EDGES_BETWEEN_SWEEPS, &blocked)) return 0;
        if (self->count == 2) sweep(self, edges, pushes, at);
        if (self->count == 4 && self->bits <= 8 && !sweep_two(self, edges, pushes, at, &blocked)) return 0;
    }
    return 1;
}

/* Alternate between plain edges and macro steps, and remember each new macro step as it ends. */
static int run(Kernel *self, const Edge *edges, const int32_t *pushes, Position *at) {
    if (!has_cache(self)) return 0;
    Position opened_at = *at;
    uint64_t opened = EMPTY;
    for (int blocked = 0, aligned = 0;;) {
        if (!follow(self, edges, pushes, at, INT64_MAX, &blocked)) return 0;
        if (blocked || at->work <= 0) return 1;
        int was_aligned = aligned, filled = 0;
        size_t loose = 0;
        aligned = 1;
        for (int each = 0; each < self->count; each++) {
            size_t count = loose_count(&self->stacks[each]);
            if (count) loose += count, filled = each, aligned &= count % self->width == 0;
        }
        if (aligned) {
            for (int each = 0; each < self->count; each++)
                if (!pack(self, &self->stacks[each])) return 0;
            int64_t ticks = opened_at.ticks - at->ticks, steps = opened_at.steps - at->steps;
            if (was_aligned && loose == (size_t)self->width && ticks <= INT32_MAX && steps <= INT32_MAX)
                *slot(self, opened_at.node, opened) = (MacroStep){
                    opened, top_stretch(&self->stacks[filled]).block,
                    opened_at.node, at->node, (uint32_t)ticks, (uint32_t)steps, 1, filled};
            if (!take_macro_steps(self, at)) return 0;
        }
        opened = open_block(self, &self->stacks[at->node % MOST_STACKS]);
        opened_at = *at;
        at->work -= OPENING_WORK;
    }
}

/* What `watch` knows of one stack: its first height, and which of its first symbols have been popped. */
typedef struct { size_t height; Stack read; int bottomed; } Watched;

/* Whether each stack has on top again all that has been read of it, so that the same edges must follow. */
static int are_restored(const Kernel *self, const Watched *watched) {
    for (int each = 0; each < self->count; each++) {
        size_t now = loose_count(&self->stacks[each]);
        if (now < watched[each].height || (watched[each].bottomed && now > watched[each].height)) return 0;
    }
    for (int each = 0; each < self->count; each++)
        for (size_t depth = 0; depth < loose_count(&watched[each].read); depth++)
            if (watched[each].read.loose[depth] != *(self->stacks[each].top - 1 - depth)) return 0;
    return 1;
}

/* Follow plain edges until they are sure to repeat for ever. That would use up any work, so none is left then. */
static int watch(Kernel *self, const Edge *edges, const int32_t *pushes, Position *at) {
    Watched watched[MOST_STACKS] = {{0}};
    for (int each = 0; each < self->count; each++) watched[each].height = loose_count(&self->stacks[each]);
    uint32_t first = at->node;
    int fine = 1;
    for (int blocked = 0; fine && !blocked && at->work > 0;) {
        Stack *stack = &self->stacks[at->node % MOST_STACKS];
        Watched *known = &watched[at->node % MOST_STACKS];
        Stack *read = &known->read;
        if (!loose_count(stack)) known->bottomed = 1;
        else if (loose_count(stack) == known->height - loose_count(read)) {
            if (read->top == read->limit && !(fine = make_room(read, 0))) break;
            *read->top++ = stack->top[-1];
        }
        fine = follow(self, edges, pushes, at, 1, &blocked);
        if (fine && !blocked && at->node == first && are_restored(self, watched)) at->work = 0;
    }
    for (int each = 0; each < self->count; each++) free(watched[each].read.loose);
    return fine;
}

/* How deep a stack is, without the symbols at its bottom that are numbered `ignored` or less. */
static uint64_t height(const Kernel *self, const Stack *stack, int ignored) {
    uint64_t rest = stack->blocks * self->width + loose_count(stack);
    for (size_t each = 0; each < stack->used; each++) {
        for (int skipped = 0; skipped < self->width; skipped++)
            if (symbol_of(self, stack->stretches[each].block, self->width - 1 - skipped) > ignored)
                return rest - skipped;
        rest -= stack->stretches[each].count * self->width;
    }
    for (const uint16_t *symbol = stack->loose; rest && *symbol <= ignored; symbol++) rest--;
    return rest;
}

/* Write a stack's first `depth` symbols to `out`. It may have fewer. */
static void copy_top(const Kernel *self, const Stack *stack, uint16_t *out, size_t depth) {
    const uint16_t *end = out + depth;
    for (const uint16_t *symbol = stack->top; out < end && symbol > stack->loose;) *out++ = *--symbol;
    for (size_t each = stack->used; out < end && each--;)
        for (uint64_t copy = 0; out < end && copy < stack->stretches[each].count; copy++)
            for (int within = 0; out < end && within < self->width; within++)
                *out++ = symbol_of(self, stack->stretches[each].block, within);
}

/* The rest presents all that to Python, as the class `Kernel`. */

static PyObject *out_of_range(void) { return PyErr_Format(PyExc_ValueError, "an argument is out of range"); }

static void kernel_free(PyObject *object) {
    Kernel *self = (Kernel *)object;
    PyTypeObject *type = Py_TYPE(object);
    for (int each = 0; each < self->count; each++) free(self->stacks[each].loose), free(self->stacks[each].stretches);
    free(self->macros);
    PyObject_Free(object);
    Py_DECREF(type);
}

static int load(Kernel *self, Stack *stack, PyObject *symbols) {
    Py_ssize_t depth = PyUnicode_GetLength(symbols);
    if (depth < 0) return 0;
    if (!make_room(stack, depth)) return PyErr_NoMemory() != NULL;
    while (depth--) *stack->top++ = (uint16_t)PyUnicode_ReadChar(symbols, depth);
    return !self->width || pack(self, stack) || PyErr_NoMemory();
}

static PyObject *kernel_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *stacks;
    int bits, width;
    if (!PyArg_ParseTuple(arguments, "O!ii", &PyList_Type, &stacks, &bits, &width)) return NULL;
    if (PyList_Size(stacks) > MOST_STACKS || bits < 1 || bits > 15 || width < 0 || width > 64 / bits) return out_of_range();
    Kernel *self = (Kernel *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->bits = bits, self->width = width, self->count = (int)PyList_Size(stacks);
    for (int each = 0; self && each < self->count; each++)
        if (!load(self, &self->stacks[each], PyList_GetItem(stacks, each))) Py_CLEAR(self);
    return (PyObject *)self;
}

/* `run` and `watch` take the same arguments, and give the same results. */
static PyObject *call(int (*go)(Kernel *, const Edge *, const int32_t *, Position *), PyObject *self, PyObject *arguments) {
    Py_buffer edges, pushes;
    unsigned int node;
    long long ticks, steps, work;
    if (!PyArg_ParseTuple(arguments, "y*y*ILLL", &edges, &pushes, &node, &ticks, &steps, &work)) return NULL;
    Position at = {node, ticks, steps, work};
    int done = go((Kernel *)self, edges.buf, pushes.buf, &at);
    PyBuffer_Release(&edges), PyBuffer_Release(&pushes);
    if (!done) return PyErr_NoMemory();
    return Py_BuildValue("ILLL", at.node, (long long)at.ticks, (long long)at.steps, (long long)at.work);
}

static PyObject *kernel_run(PyObject *self, PyObject *arguments) {
    return call(((Kernel *)self)->width ? run : run_plain, self, arguments);
}

static PyObject *kernel_watch(PyObject *self, PyObject *arguments) {
    return ((Kernel *)self)->width ? out_of_range() : call(watch, self, arguments);
}

static PyObject *kernel_height(PyObject *object, PyObject *arguments) {
    Kernel *self = (Kernel *)object;
    int stack, ignored;
    if (!PyArg_ParseTuple(arguments, "ii", &stack, &ignored)) return NULL;
    if (stack < 0 || stack >= self->count) return out_of_range();
    return PyLong_FromUnsignedLongLong(height(self, &self->stacks[stack], ignored));
}

static PyObject *kernel_top(PyObject *object, PyObject *arguments) {
    Kernel *self = (Kernel *)object;
    int stack;
    Py_ssize_t depth;
    if (!PyArg_ParseTuple(arguments, "in", &stack, &depth)) return NULL;
    if (stack < 0 || stack >= self->count || depth < 0) return out_of_range();
    uint16_t *symbols = calloc((size_t)depth + 1, sizeof *symbols);
    if (!symbols) return PyErr_NoMemory();
    copy_top(self, &self->stacks[stack], symbols, depth);
    PyObject *text = PyUnicode_DecodeUTF16((char *)symbols, depth * sizeof *symbols, NULL, NULL);
    free(symbols);
    return text;
}

static PyMethodDef methods[] = {
    {"run", kernel_run, METH_VARARGS, NULL},
    {"watch", kernel_watch, METH_VARARGS, NULL},
    {"height", kernel_height, METH_VARARGS, NULL},
    {"top", kernel_top, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
static PyType_Slot slots[] = {{Py_tp_new, kernel_new}, {Py_tp_dealloc, kernel_free}, {Py_tp_methods, methods}, {0, NULL}};
static PyType_Spec spec = {"tmnn.kernel.native.Kernel", sizeof(Kernel), 0, Py_TPFLAGS_DEFAULT, slots};

/* One tick of a circuit of bits, which has no part in a Kernel. `stock/robust/running.py` says what the
 * arguments are, and is trusted with them. The work goes by the neurons that are on, and those are few. */
static PyObject *tick_circuit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const struct { int32_t target, weight; } *edges;
    const int32_t *starts, *fed;
    const char *bits;
    Py_ssize_t neurons, ignored;
    if (!PyArg_ParseTuple(arguments, "y#y#y#y#", &edges, &ignored, &starts, &ignored, &fed, &ignored, &bits, &neurons))
        return NULL;
    int32_t *sums = malloc(neurons * sizeof *sums);
    PyObject *following = sums ? PyBytes_FromStringAndSize(NULL, neurons) : PyErr_NoMemory();
    if (following) {
        memcpy(sums, fed, neurons * sizeof *sums);
        for (const char *on = bits; (on = memchr(on, 1, bits + neurons - on)); on++)
            for (int32_t edge = starts[on - bits]; edge < starts[on - bits + 1]; edge++)
                sums[edges[edge].target] += edges[edge].weight;
        char *next = PyBytes_AS_STRING(following);
        for (Py_ssize_t neuron = 0, end = neurons; neuron < end; neuron++) next[neuron] = sums[neuron] >= 1;
    }
    free(sums);
    return following;
}

static PyMethodDef functions[] = {{"tick_circuit", tick_circuit, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tmnn.kernel.native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit_native(void) {
    PyObject *module = PyModule_Create(&definition), *type = PyType_FromSpec(&spec);
    if (!module || !type || PyModule_AddObjectRef(module, "Kernel", type) < 0) Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    /* All that changes lies in a Kernel, and each run has its own. */
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    Py_XDECREF(type);
    return module;
}
