/* Runs the Lua script named by the first argument. */
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  lua_State* state = luaL_newstate();
  luaL_openlibs(state);
  if (luaL_dofile(state, argv[1])) {
    fprintf(stderr, "lua: %s\n", lua_tostring(state, -1));
    return 1;
  }
  lua_close(state);
  return 0;
}
