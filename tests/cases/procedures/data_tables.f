c     Called procedures get constants from DATA in each of its forms.
      program tables
      integer y(12), i, look
c$acc kernels
      do 10 i = 1, 12
         y(i) = look(i)
   10 continue
c$acc end kernels
      print *, y
      end
      integer function look(i)
      parameter (n = 3)
      integer a(2, n), b(4), c(0:2) /7, 2*8/, mask
      character*4 names(2)
      logical on
      dimension w(n)
      data names, a /'one', 'two', 1, -2, n*3, 4/, on /.true./
      data (b(k), k = 1, 3, 2), b(2) /10, 30, 20/ b(4) /40/
      data w /n*0.5/, mask /z'0f'/
      shift(x) = x + w(2) + base
      base = i
      look = a(mod(i, 2) + 1, mod(i, n) + 1) + b(mod(i, 4) + 1)
      if (on) look = look * c(mod(i, 3)) + iand(mask, 5 * i)
      look = look + int(shift(0.5))
      end
