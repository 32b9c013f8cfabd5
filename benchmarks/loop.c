/* A plain loop over a machine's table, from a blank tape. Prints the steps, then the cells.
 *
 *     loop MAX_STEPS [STATE SYMBOL WRITE MOVE NEXT]...
 */
#include <stdio.h>
#include <stdlib.h>

enum { STATES = 64, SYMBOLS = 8, CELLS = 1 << 16 };

static struct rule { int exists, write, move, next; } table[STATES][SYMBOLS];
static unsigned char tape[CELLS];

int main(int argc, char **argv) {
    long max_steps = atol(argv[1]), steps = 0;
    for (char **at = argv + 2; at < argv + argc; at += 5)
        table[atoi(at[0])][atoi(at[1])] = (struct rule){1, atoi(at[2]), atoi(at[3]), atoi(at[4])};

    for (int head = CELLS / 2, state = 0; steps < max_steps; steps++) {
        struct rule rule = table[state][tape[head]];
        if (!rule.exists) break;
        tape[head] = rule.write;
        head += rule.move;
        state = rule.next;
    }

    printf("%ld", steps);
    for (int cell = 0; cell < CELLS; cell++) printf(" %d", tape[cell]);
    return 0;
}
