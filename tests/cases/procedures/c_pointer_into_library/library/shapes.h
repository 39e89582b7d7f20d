#pragma acc routine seq
double square(double x);
#pragma acc routine seq
double cube(double x);
// No file defines this one.
#pragma acc routine seq
double fourth(double x);

double (*shape(int power))(double);
