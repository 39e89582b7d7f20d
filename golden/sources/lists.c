struct edge;

struct node {
    struct edge *edges;
    char name[12];
    int colour;
};

struct edge {
    struct node *node;
    struct edge *next;
    float weight;
};

struct graph {
    struct node *nodes;
    int count;
};

void hold(struct graph *graph) {
#pragma acc enter data copyin(graph[0:1], graph->nodes[0:graph->count])
#pragma acc enter data attach(graph->nodes)
}

float weight_of_colour(int n, const struct node *nodes, const struct node *skipped, int colour) {
    float total = 0;
#pragma acc parallel loop reduction(+:total)
    for (int i = 0; i < n; i++)
        for (const struct edge *at = nodes[i].edges; at; at = at->next)
            if (at->node != skipped && at->node->colour == colour) total += at->weight;
    return total;
}
