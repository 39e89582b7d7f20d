gfortran -c kinds.f90 library.f90
gfortran -O2 main.f90 kinds.o library.o -o serial
acc2cu build -O2 kinds.f90 main.f90 library.o -o foreign
./serial > expected
./foreign | diff expected - && echo same
if ./foreign watched 2>stopped; then echo "goes on"; fi
grep -o "passes a copy of '[^']*'" stopped
