# An upload that a `copyout` needs comes before the timer, unless the host's code may still change the array.
for source in blocks.f90 scatter.c; do
    acc2cu build $source -o timed 2>built
    NVCOMPILER_ACC_NOTIFY=2 ./timed 2>told
    sed -n 's/^upload.*variable=\([a-z]*\).*/\1/p; /^start/p; /^stop/p' told
done
