// Lies between the old code and the new, and is more than a jump can cross.
#ifndef SIZE
#define SIZE (200 << 20)
#endif

char large_data[SIZE];
