#include "shapes.h"

double square(double x) { return x * x; }
double cube(double x) { return x * x * x; }
double (*shape(int power))(double) { return power == 2 ? square : cube; }
