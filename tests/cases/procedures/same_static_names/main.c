#include <stdio.h>

double fill_int(void), fill_float(void), fill_float_from_ten(void);

int main(void) { printf("%g %g %g\n", fill_int(), fill_float(), fill_float_from_ten()); }
