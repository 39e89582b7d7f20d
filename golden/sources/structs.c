typedef struct {
    double x, y;
} vec;

typedef struct {
    vec place, speed;
    int hits[4];
} particle;

static vec scaled(vec v, double by) {
    vec result = {v.x * by, v.y * by};
    return result;
}

static void bounce(particle *p) {
    if (p->place.y < 0) {
        p->speed.y = -p->speed.y;
        p->hits[0]++;
    }
}

void advance(int n, particle *restrict particles, vec *restrict before, double dt) {
#pragma acc parallel loop copy(particles[0:n]) copyout(before[0:n])
    for (int i = 0; i < n; i++) {
        before[i] = particles[i].place;
        vec step = scaled(particles[i].speed, dt);
        particles[i].place.x += step.x;
        particles[i].place.y += step.y;
        bounce(&particles[i]);
    }
}
