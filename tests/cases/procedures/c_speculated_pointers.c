/* A load that is made ahead of its condition, through pointers that may be null, compiles in a kernel with variants. */
#include <stdbool.h>
#include <stdio.h>

typedef struct { unsigned char *to; } Box;

int main(int argc, char **argv) {
    unsigned char bytes[8] = {1, 2, 1};
    double level[40] = {0};
    bool agrees[4] = {true, true, true, true};
    Box box = {bytes}, *table[2] = {NULL, &box};
    int pick[1] = {argc}, order[3] = {1, 5, 30};
#pragma acc enter data copyin(bytes, box, table)
#pragma acc enter data attach(box.to, table[1])
#pragma acc data copy(level[1:20])
#pragma acc kernels copy(agrees)
    {
        for (unsigned char i = 204; i != 18; i++)
            agrees[argc] = agrees[argc] && table[pick[0]]->to[0] == table[pick[0]]->to[2];
#pragma acc loop seq
        for (int i = 0; i < 2; i++) level[order[i]] = i + 1;
    }
    printf("%d %g %g\n", agrees[1], level[1], level[5]);
}
