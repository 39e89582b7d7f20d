acc2cu build -c fill.c -DT=int -DSTART=0 -DFILL=fill_int -o int.o
acc2cu build -c fill.c -DT=float -DSTART=0 -DFILL=fill_float -o float.o
acc2cu build -c fill.c -DT=float -DSTART=10 -DFILL=fill_float_from_ten -o ten.o
acc2cu build main.c int.o float.o ten.o -o fill
./fill
