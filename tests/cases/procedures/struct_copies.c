// Structs that are copied, passed and returned, whole and in part.
#include <stdio.h>

enum { N = 50 };
typedef struct { int x, y; } point;
typedef struct { point low, high; } box;
typedef struct { int tag; long double kept; } tagged;
typedef struct { int cells[2][3]; } table;

static point swapped(point p, int times) {
    point other = {p.y, p.x};
    return times ? swapped(other, times - 1) : p;
}
static void widen(box *b, point by, int times) {
    b->low.x -= by.x, b->high.y += by.y;
    by.x++;
    if (times) widen(b, by, times - 1);
}
static int sum_of_x(const point *points, int count) { return count ? points->x + sum_of_x(points + 1, count - 1) : 0; }
static int sum_of(const int *values, int count) { return count ? *values + sum_of(values + 1, count - 1) : 0; }
static int moved(point *p, int from, int times) {
    p->x += 10;
    return times ? moved(p, p->x, times - 1) + from : from;
}

int main(void) {
    static box boxes[N], copies[N];
    static tagged from[N], to[N];
    static table tables[N];
    static long out[N];
    for (int i = 0; i < N; i++) {
        boxes[i] = (box){{i, 2 * i}, {3 * i, 4 * i}};
        from[i] = (tagged){i, 1}, to[i] = (tagged){0, 2};
        tables[i] = (table){{{i, 1, 2}, {3, 4, -i}}};
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        box own = boxes[i];
        widen(&own, own.low, 2);
        own.high = swapped(own.high, i % 3);
        copies[i] = own;
        to[i].tag = from[i].tag;
        point corners[3] = {own.low, own.high, {1, 2}};
        table t = tables[i];
        t.cells[1][i % 3] += 5;
        out[i] = sum_of_x(corners, 3) + sum_of(t.cells[1], 3) + sum_of(tables[i].cells[0], 2);
        out[i] += moved(&own.low, own.low.x, 2);
        widen(&boxes[i], corners[i % 2], 1);
    }
    long check = 0;
    for (int i = 0; i < N; i++) {
        const box *c = &copies[i];
        check = check * 7 + c->low.x + 2 * c->low.y + 3 * c->high.x + 5 * c->high.y + boxes[i].low.x - boxes[i].high.y;
        check = (check + out[i] + to[i].tag * (long)to[i].kept) % 1000003;
    }
    printf("%ld\n", check);
}
