# A region chooses among the types that its command can see, and stops on any other.
acc2cu build shapes.f90 main.f90 -o together
./together
acc2cu build -c shapes.f90
acc2cu build main.f90 shapes.o -o apart
./apart 2> errors || grep -c "17.*'same' has a type that this region was not translated for" errors
