// The shared library that linking.c uses. It is not rewritten.
typedef long (*Function)(long);

__thread long library_general = 100;
__thread long library_initial = 200;

long hot_exported(long x);
long hot_interposed(long x) { return -x; }
long library_function(long x) {
  return hot_interposed(x) + hot_exported(x) + library_general + library_initial;
}

Function library_view_of_exported(void) { return hot_exported; }
Function library_view_of_own(void) { return library_function; }
