// Pointers to functions as variables, arguments, members and tables.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 30 };
typedef long operation(long, long);
struct rule { operation *apply; long with; };
struct body { long mass; void (*step)(struct body *, const void *); };

static long plus(long a, long b) { return a + b; }
static long times(long a, long b) { return a * b; }
static long logged(long a, long b) { return fopen("log", "r") ? a : b; }
static long twice(operation f, long a) { return f(f(a, 2), 3); }
static operation *choose(int i) { return i % 3 ? plus : &times; }
static void grow(struct body *b, const void *by) { b->mass += *(const long *)by; }
static void halve(struct body *b, const void *by) { b->mass /= 2; (void)by; }
static void set_up(struct rule *rules, struct body *bodies);
operation *on_host_only = logged;

int main(void) {
    static struct rule rules[N];
    static struct body bodies[N];
    static long out[N], amounts[N];
    operation *table[] = {plus, times, NULL}, *current;
    struct rule fixed = {times, 5};
    double (*curve)(double) = floor;
    set_up(rules, bodies);
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        current = table[i % 3];
        operation *const own[2] = {times, plus};
        out[i] = (current ? (*current)(i, 4) : -1) + rules[i].apply(i, rules[i].with) + fixed.apply(i, fixed.with);
        out[i] += twice(plus, i) + twice(choose(i), i) + own[i % 2](i, i) + (long)curve(i / 4.0) + (current == plus);
        amounts[i] = i;
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) bodies[i].step(&bodies[i], &amounts[i]); // PARALLEL
    long check = 0;
    for (int i = 0; i < N; i++) check = (check * 31 + out[i] + bodies[i].mass) % 1000003;
    printf("%ld\n", check);
}

static long minus(long a, long b) { return a - b; }
static void set_up(struct rule *rules, struct body *bodies) {
    for (int i = 0; i < N; i++) {
        rules[i] = (struct rule){i % 2 ? minus : times, i + 2};
        bodies[i] = (struct body){100 + i, i % 4 ? grow : halve};
    }
}
