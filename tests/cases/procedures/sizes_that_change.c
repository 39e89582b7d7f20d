// Local arrays whose sizes come from scalars that the region assigns, and that nothing else reads.
#include <stdio.h>

enum { N = 40 };
static double a[N][12], b[N][12], s[4][N];

static double with_room(int room, const double *x) {
    double w[2][room], sum = 0;
    for (int k = 0; k < 2; k++)
        for (int l = 0; l < 3; l++) w[k][l] = x[k] + 3 * l + k;
    for (int k = 2; k--;)
        for (int l = 0; l < 3; l++) sum = 2 * sum + w[k][l];
    return sum;
}

int main(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < 12; j++) a[i][j] = b[i][j] = (12 * i + j) * 7 % 23 + 1;
    int counter = 3, once = 0, carried = 3, each = 0, index, aliased = 0, *other_name = &aliased;
#pragma acc kernels
    {
        for (int i = 0; i < N; i++) {
            s[0][i] = with_room(counter, a[i]);
            counter += 2;
        }
        once = 3 + (int)a[1][1];
        for (int i = 0; i < N; i++) s[1][i] = with_room(once, a[i]);
        for (int i = 0; i < N; i++) {
            s[2][i] = with_room(carried, a[i]);
            carried = 3 + (int)a[i][3];
        }
        for (index = 0; index < 5; index++) b[0][index] = index;
        for (int i = 0; i < N; i++) s[1][i] += with_room(index, a[i]);
        for (int i = 1; i < N; i++) {
            each = 3 + (int)a[i][4];
            for (int j = 1; j < 12; j++) b[i][j] = b[i - 1][j] / 2 + b[i][j - 1] / 4 + with_room(each, a[i]);
        }
    }
#pragma acc kernels
    for (int i = 0; i < N; i++) {
        *other_name = 3 + i % 4;
        s[3][i] = with_room(aliased, a[i]);
    }
    for (int i = 0; i < N; i += 3) printf("%g %g %g %g %.17g\n", s[0][i], s[1][i], s[2][i], s[3][i], b[i][11]);
}
