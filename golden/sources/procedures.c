static int is_odd(int n);
static int is_even(int n) {
    if (n == 0) return 1;
    return is_odd(n - 1);
}
static int is_odd(int n) {
    if (n == 0) return 0;
    return is_even(n - 1);
}

static int halved(int n) { return (n + 1) / 2; }

static int find(const double *values, int count, double wanted) {
    for (int k = 0; k < count; k++)
        if (values[k] == wanted) return k;
    return -1;
}

static void extremes(int count, const double *values, double *least, double *greatest) {
    if (count == 1) {
        *least = *greatest = values[0];
        return;
    }
    double means[count - 1];
    for (int k = 1; k < count; k++) means[k - 1] = (values[k - 1] + values[k]) / 2;
    extremes(count - 1, means, least, greatest);
    if (values[0] < *least) *least = values[0];
    if (values[0] > *greatest) *greatest = values[0];
}

void survey(int n, const double rows[restrict][8], int *restrict zero_at, double *restrict spread) {
#pragma acc parallel loop
    for (int i = 0; i < halved(n); i++) {
        double least, greatest;
        extremes(1 + i % 8, rows[i], &least, &greatest);
        spread[i] = is_even(i) ? greatest - least : 0;
    }
#pragma acc parallel loop
    for (int i = 0; i < n; i++) zero_at[i] = halved(find(rows[i], 8, 0.0));
}
