// The second node is not on the device, so the link to it still holds the host's address.
// stops: a pointer that is not attached
// needs: emulator
#include <stdio.h>
#include <stdlib.h>

struct node {
    int value;
    struct node *next;
};

int main(void) {
    struct node *second = calloc(1, sizeof *second), *first = calloc(1, sizeof *first);
    first->next = second;
    int length = 0;
#pragma acc enter data copyin(first[0:1])
#pragma acc serial present(first[0:1]) copy(length)
    for (const struct node *at = first; at; at = at->next) length++;
    printf("%d\n", length);
}
