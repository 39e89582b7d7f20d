subroutine fill_integers(values, count, seed, range)
  integer :: count, values(count), seed, range, at
  values = [(mod(at * (mod(at, 13) + seed) + at / 7, range), at = 1, count)]
end

subroutine fill_reals(values, count, seed, range)
  integer :: count, whole(count), seed, range
  real(8) :: values(count)
  call fill_integers(whole, count, seed, range)
  values = whole
end

subroutine show_integers(values, count)
  integer :: count, values(count), at
  print *, sum([(int(at, 8) * values(at), at = 1, count)])
end

subroutine show_reals(values, count)
  integer :: count
  real(8) :: values(count)
  call show_integers(int(values), count)
end

