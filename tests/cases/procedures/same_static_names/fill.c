// Compiled several times, so that a static function with a region stands on one line of several objects.
static void init(T *values, int n) {
#pragma acc parallel loop copyout(values[0:n])
    for (int i = 0; i < n; i++) values[i] = (T)i / 2 + START;
}

double FILL(void) {
    T values[4];
    init(values, 4);
    return values[3];
}
