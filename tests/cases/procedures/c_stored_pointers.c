// Each side sees its own addresses in the pointers that the other has stored.
#include <stdio.h>
#include <stdlib.h>

enum { N = 40 };
struct node { int value; struct node *next; };

static int walk(const struct node *at) {
    int sum = 0;
    for (; at; at = at->next) sum = (3 * sum + at->value) % 10007;
    return sum;
}

int main(void) {
    double values[N], *chosen[N];
    struct node *pool = malloc(N * sizeof *pool);
    int sums[N], hits = 0;
    for (int i = 0; i < N; i++) values[i] = i * i, pool[i] = (struct node){i, i + 1 < N ? &pool[i + 1] : NULL};

#pragma acc parallel loop
    for (int i = 0; i < N; i++) chosen[i] = i % 5 ? &values[i * 7 % N] : values + N;  // PARALLEL
    printf("%g %td\n", *chosen[3], chosen[5] - values);
#pragma acc parallel loop reduction(+:hits)
    for (int i = 0; i < N; i++) hits += chosen[i] == &values[i];  // PARALLEL
    printf("%d\n", hits);

    double *absent = malloc(sizeof *absent);
#pragma acc parallel loop
    for (int i = 0; i < N; i++) chosen[i] = i % 2 ? absent : NULL;  // PARALLEL
    printf("%d\n", chosen[1] == absent);

#pragma acc enter data copyin(pool[0:N])
#pragma acc parallel loop present(pool[0:N])
    for (int i = 0; i < N; i++) sums[i] = walk(&pool[i]);  // PARALLEL
    printf("%d %d\n", sums[0], sums[17]);
#pragma acc serial present(pool[0:N])
    {
        struct node *before = NULL;
        for (struct node *at = pool, *next; at; before = at, at = next) next = at->next, at->next = before;
    }
#pragma acc update self(pool[0:N])
    printf("%d\n", walk(&pool[N - 1]));
    pool[20].next = &pool[3];
    pool[0].next = &pool[30];
    pool[30].next = NULL;
#pragma acc update device(pool[0:N])
#pragma acc parallel loop present(pool[0:N])
    for (int i = 0; i < N; i++) sums[i] = walk(&pool[i]);  // PARALLEL
#pragma acc parallel loop present(pool[0:N])
    for (int i = 5; i < 15; i++) pool[i].next = &pool[i + 10];  // PARALLEL
#pragma acc exit data copyout(pool[0:N])
    printf("%d %d\n", sums[25], walk(&pool[12]));

    double **rows = malloc(4 * sizeof *rows);
    for (int r = 0; r < 4; r++) rows[r] = calloc(8, sizeof **rows), rows[r][1] = r;
#pragma acc data copy(rows[0:4][0:8])
#pragma acc serial
    {
        double *first = rows[0];
        rows[0] = rows[3];
        rows[3] = first;
        rows[0][2] = 9;
    }
    printf("%g %g %g\n", rows[0][1], rows[0][2], rows[3][1]);
}
