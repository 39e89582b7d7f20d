// The region has its own copy of a scalar that is read by its name, and the list's pointers would miss that.
// stops: uses 'total' by its name
struct link { int *to; struct link *next; };

int main(void) {
    int total = 7, seen[4];
    struct link list[4];
    for (int i = 0; i < 4; i++) list[i] = (struct link){&total, i < 3 ? list + i + 1 : 0};
#pragma acc data copy(total) copyin(list)
#pragma acc kernels
    {
        int i = 0;
        for (struct link *at = list; at; at = at->next, i++) seen[i % 4] = total, *at->to = -i;
    }
    return seen[3] + 2;
}
