/* A plain loop over a machine's table. Prints the steps, then the cells.
 *
 *     loop MAX_STEPS INPUT [STATE SYMBOL WRITE MOVE NEXT]...
 *
 * INPUT has a character for each cell from the head on: `0` is symbol 0, and so on up the ASCII table.
 */
#include <stdio.h>
#include <stdlib.h>

enum { STATES = 64, SYMBOLS = 32, CELLS = 1 << 16 };

static struct rule { int exists, write, move, next; } table[STATES][SYMBOLS];
static unsigned char tape[CELLS];

int main(int argc, char **argv) {
    long max_steps = atol(argv[1]), steps = 0;
    for (int cell = 0; argv[2][cell]; cell++) tape[CELLS / 2 + cell] = argv[2][cell] - '0';
    for (char **at = argv + 3; at < argv + argc; at += 5)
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
