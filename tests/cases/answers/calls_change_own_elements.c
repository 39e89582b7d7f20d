// Each iteration finds an element of its own, and a call that stays changes it. The array is no scratch space.
#include <stdio.h>

static void add_down(int *to, int term) {
    if (term) *to += term, add_down(to, term - 1);
}

static void locate(int i, int *place, int steps) {
    if (steps) locate(i + 7, place, steps - 1);
    else *place = i % 40;
}

int main(void) {
    int by_table[40], by_call[40], by_search[40], by_branch[40], order[40], sum = 0;
    for (int i = 0; i < 40; i++) order[i] = 7 * i % 40;
#pragma acc parallel loop
    for (int i = 0; i < 40; i++) {  // PARALLEL
        int located, found = 0;
        by_table[order[i]] = i, add_down(&by_table[order[i]], 3);
        locate(i, &located, 2);
        by_call[located] = i, add_down(&by_call[located], 4);
        while (order[found] != i) found++;
        by_search[found] = i, add_down(&by_search[found], 5);
        for (int k = 0; k < 40; k++)
            if (order[k] == i) by_branch[k] = i, add_down(&by_branch[k], 6);
    }
    for (int i = 0; i < 40; i++) sum += i * (by_table[i] + by_call[i] + by_search[i] + by_branch[i]);
    printf("%d\n", sum);
}
