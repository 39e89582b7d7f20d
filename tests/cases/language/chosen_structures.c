// `?:` between structures, one of them a call's result.
#include <stdio.h>

typedef struct {
    int x, y;
} Point;

static Point mirrored(Point p) { return (Point){p.y, p.x}; }

int main(void)
{
    Point points[90];
    int sum = 0;
    for (int i = 0; i < 90; i++) points[i] = (Point){i % 7, i % 11};
#pragma acc kernels
    for (int i = 0; i < 90; i++) {  // PARALLEL
        points[i] = points[i].x > points[i].y ? mirrored(points[i]) : points[i];
        sum += points[i].x;
    }
    printf("%d %d %d\n", sum, points[12].x, points[12].y);
}
