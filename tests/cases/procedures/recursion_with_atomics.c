/* Recursive procedures update shared counters with `atomic`, and print. */
#include <stdio.h>

enum { size = 7, nodes = 63 };
static long solutions;
#pragma acc declare create(solutions)

#pragma acc routine seq
static void place(int row, int columns, int rising, int falling, int *by_row) {
    if (row == size) {
#pragma acc atomic update
        solutions++;
        return;
    }
#pragma acc atomic update
    by_row[row] += 1;
    for (int bit = 1; bit < 1 << size; bit *= 2)
        if (!(bit & (columns | rising | falling)))
            place(row + 1, columns | bit, (rising | bit) * 2, (falling | bit) / 2, by_row);
}

#pragma acc routine seq
static void gather(int node, int *count, int *list, unsigned *product) {
    if (node >= nodes) return;
    int slot;
#pragma acc atomic capture
    slot = (*count)++;
    list[slot] = node;
#pragma acc atomic
    *product *= 2u * node + 1;
    gather(2 * node + 1, count, list, product);
    gather(2 * node + 2, count, list, product);
}

#pragma acc routine seq
static void show(int value, int base) {
    if (value >= base) show(value / base, base);
    printf("%d", value % base);
}

int main(void) {
    int by_row[size] = {0}, list[nodes] = {0}, count = 0, own[4], sum = 0;
    unsigned product = 1;
#pragma acc update device(solutions)
#pragma acc parallel loop copy(by_row)
    for (int first = 0; first < size; first++) /* PARALLEL */
        place(1, 1 << first, 2 << first, (1 << first) / 2, by_row);
#pragma acc update self(solutions)
    printf("%ld solutions, %d tries in the last row\n", solutions, by_row[size - 1]);

#pragma acc parallel loop copy(count, list, product)
    for (int root = 7; root < 15; root++) /* PARALLEL */
        gather(root, &count, list, &product);
    for (int i = 0; i < count; i++) sum += list[i];
    printf("%d nodes add up to %d, product %u\n", count, sum, product);

    /* The same procedure, on a thread's own variables. */
#pragma acc parallel loop copyout(own)
    for (int i = 0; i < 4; i++) { /* PARALLEL */
        int found = 0, found_list[nodes];
        unsigned factor = 1;
        gather(i, &found, found_list, &factor);
        own[i] = found + found_list[found - 1] + factor % 100;
    }
    printf("%d %d %d %d\n", own[0], own[1], own[2], own[3]);

#pragma acc parallel loop
    for (int i = 0; i < 40; i++) { /* PARALLEL */
        for (int base = 2; base < 5; base++) {
            show(i * 37, base);
            printf(" ");
        }
        show(i, 10);
        printf("\n");
    }
}
