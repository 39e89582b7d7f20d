# The file with the region is compiled alone, and declares no callback.
acc2cu build -c apply.c
acc2cu build main.c apply.o -o applied
./applied
