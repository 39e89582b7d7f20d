// Lists that are attached node by node keep their links through `update` in both directions.
#include <stdio.h>
#include <stdlib.h>
typedef struct node {
    double v;
    struct node *next;
} node;
typedef struct {
    int n;
    node *head;
    double *out;
} bag;
int main(void) {
    int m = 12;
    bag *b = malloc(m * sizeof *b);
#pragma acc enter data create(b[0 : m])
    for (int i = 0; i < m; i++) {
        b[i].n = i;
        b[i].head = NULL;
        b[i].out = malloc(2 * sizeof(double));
        for (int k = 0; k < i; k++) {
            node *p = malloc(sizeof *p);
            p->v = k;
            p->next = b[i].head;
            b[i].head = p;
#pragma acc enter data copyin(p[0 : 1])
#pragma acc enter data attach(p->next)
        }
#pragma acc enter data attach(b[i].head) create(b[i].out[0 : 2])
    }
#pragma acc update device(b[0 : m])
#pragma acc parallel loop present(b[0 : m])
    for (int i = 0; i < m; i++) {
        double s = 0;
        for (node *p = b[i].head; p; p = p->next) s += p->v, p->v = -1;
        b[i].out[0] = s;
        b[i].out[1] = b[i].n++;
    }
#pragma acc update self(b[0 : m])
    double t = 0;
    for (int i = 0; i < m; i++) {
#pragma acc exit data copyout(b[i].out[0 : 2])
        t += b[i].out[0] + b[i].out[1] + b[i].n;
        for (node *p = b[i].head; p; p = p->next) {
#pragma acc exit data copyout(p[0 : 1])
            t += p->v;
        }
    }
    printf("%g\n", t);
}
