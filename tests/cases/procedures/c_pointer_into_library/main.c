#include <stdio.h>

#include "library/shapes.h"

int main(void) {
    for (int power = 2; power <= 3; power++) {
        double (*chosen)(double) = shape(power), sum = 0;
#pragma acc parallel loop reduction(+:sum)
        for (int i = 1; i <= 10; i++) sum += chosen(i);
        printf("%g\n", sum);
    }
}
