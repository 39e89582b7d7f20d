      subroutine flip(field, levels, n)
      dimension field(levels, n), work(levels)
c$acc region
      do 20 i = 1, n
         do 10 k = 1, levels
   10    work(k) = field(k, i)
         do 20 k = 1, levels
   20 field(k, i) = work(levels + 1 - k)
c$acc end region
      end
