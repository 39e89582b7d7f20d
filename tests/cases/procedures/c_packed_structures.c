// Structures whose layout only the host compiler knows are still reached by subscripts.
#include <stdio.h>

enum { N = 16 };
typedef int wide __attribute__((aligned(16)));
struct spaced { char tag; wide count; };
struct __attribute__((packed)) tight { int first; char tags[4]; long last; int more[2]; };
#pragma pack(push, 4)
struct odd { int first; long second; int third; };
#pragma pack(pop)
struct flags { unsigned on : 1; int count; union { int i; float f; } either; int last; };
struct plain { char tag; struct { short a; long b; }; int last; };

static int both(const struct flags *f, int i) { return f[i].count + f[i].last; }

int main(void) {
    static struct spaced s[N];
    static struct tight t[N];
    static struct odd o[N];
    static struct flags f[N];
    static struct plain p[N];
    for (int i = 0; i < N; i++) f[i].count = i, f[i].last = 3, p[i].b = 2 * i;
#pragma acc kernels
    for (int i = 0; i < N; i++) { // PARALLEL
        s[i].count = t[i].more[1] = both(f, i);
        o[i].third = p[i].last = i + p[i].b;
    }
    printf("%d %d %d %d\n", s[5].count, t[7].more[1], o[9].third, p[15].last);
}
