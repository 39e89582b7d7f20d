/* Regions call the functions of <math.h> by their usual names. */
#include <math.h>
