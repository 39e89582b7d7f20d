// flags: -acc -gpu=mem:managed
// Trees and lists that malloc built are searched, and linked anew, on the device.
#include <stdio.h>
#include <stdlib.h>

enum { N = 20 };
typedef struct node { char colour; long key; struct node *child[2]; } node;
typedef struct cell { struct cell *next; int value; } cell;
struct list { cell *head; int length; };

static node *insert(node *root, long key) {
    if (!root) return root = calloc(1, sizeof *root), root->key = key, root;
    root->child[key > root->key] = insert(root->child[key > root->key], key);
    return root;
}
static int count_below(const node *at, long limit) {
    return at ? (at->key < limit) + count_below(at->child[0], limit) + count_below(at->child[1], limit) : 0;
}
static void reverse(struct list *list) {
    cell *done = NULL;
    for (cell *at = list->head, *next; at; at = next) next = at->next, at->next = done, done = at;
    list->head = done;
}
static void drop_odd(struct list *list) {
    for (cell **link = &list->head; *link;)
        if ((*link)->value % 2) *link = (*link)->next, list->length--;
        else link = &(*link)->next;
}

int main(void) {
    node *root = NULL;
    struct list *lists = calloc(N, sizeof *lists);
    long *out = malloc(N * sizeof *out), check = 0;
    for (int k = 0; k < 100; k++) {
        root = insert(root, k * 37 % 101);
        cell *fresh = malloc(sizeof *fresh);
        *fresh = (cell){lists[k % N].head, k * k % 23};
        lists[k % N].head = fresh, lists[k % N].length++;
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        const node *at = root;
        int depth = 0;
        while (at && at->key != 5 * i) at = at->child[5 * i > at->key], depth++;
        out[i] = depth * 1000 + count_below(root, 5 * i);
    }
#pragma acc parallel loop
    for (int i = 0; i < N; i++) { // PARALLEL
        reverse(&lists[i]);
        drop_odd(lists + i);
    }
    for (int i = 0; i < N; i++) {
        check = (check * 31 + out[i] + lists[i].length) % 1000003;
        for (cell *at = lists[i].head; at; at = at->next) check = check * 3 % 1000003 + at->value;
    }
    printf("%ld\n", check);
}
