# Only the library takes the addresses of its routines, and only its summary is left of their source.
(cd library && acc2cu build -c shapes.c && ar rc libshapes.a shapes.o && rm shapes.c shapes.o)
acc2cu build main.c -Llibrary -lshapes -o program
./program
