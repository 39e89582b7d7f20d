gfortran -c library.f90
acc2cu build main.f90 library.o -o unseen
./unseen host
./unseen sound
for form in module binding gaps function target; do
    if ./unseen $form 2>stopped; then echo "$form goes on"; fi
    grep -o "passes a copy of '[^']*'" stopped
done
acc2cu build main.f90 library.o free.c -o own_free
./own_free host
./own_free reused
if ./own_free free 2>stopped; then echo "free goes on"; fi
grep -o "with this program's .free." stopped
