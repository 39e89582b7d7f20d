// The label is also the target of a jump that is fine.
// refused: a jump into a loop
int main(void)
{
    int a[10] = {0};
#pragma acc kernels
    {
        for (int i = 0; i < 10; i++) {
            if (a[i]) goto next;
            a[i] = 1;
        next:
            a[i]++;
        }
        if (a[0] < 0) goto next;
    }
    return a[1];
}
