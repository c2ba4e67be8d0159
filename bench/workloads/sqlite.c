/* Runs the SQL script on stdin against an in-memory database and prints every row. */
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void* unused, int count, char** values, char** names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  char *script = NULL, *error = NULL;
  size_t capacity = 0;
  sqlite3* db;
  if (getdelim(&script, &capacity, '\0', stdin) < 0 || sqlite3_open(":memory:", &db)) return 2;
  if (sqlite3_exec(db, script, print_row, NULL, &error)) {
    fprintf(stderr, "sqlite: %s\n", error);
    return 1;
  }
  return sqlite3_close(db);
}
