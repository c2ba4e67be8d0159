// SVE: vectors in registers across calls, and frames whose size only the processor knows.
#include <arm_sve.h>

#include "../common.h"

OPAQUE svint64_t hot_scale(svbool_t active, svint64_t values, long by) {
  if (by == 13) throw by;
  note(by);
  return svmul_m(active, values, by);
}

static svint64_t (*volatile scale)(svbool_t, svint64_t, long) = hot_scale;

OPAQUE long hot_sum(const long* values, long count, long by) {
  svint64_t sum = svindex_s64(0, 1);
  for (long i = 0; i < count; i += svcntd()) {
    const svbool_t active = svwhilelt_b64(i, count);
    switch ((i / svcntd() + by) % 7) {
      case 0:
        sum = svadd_m(active, sum, scale(active, svld1(active, values + i), by));
        break;
      case 1:
        sum = sveor_m(active, sum, svld1(active, values + i));
        break;
      case 2:
        sum = scale(active, sum, 3);
        break;
      case 3:
        note(svlastb(active, sum));
        break;
      case 4:
        sum = svrev(sum);
        break;
      case 5:
        sum = svsub_m(active, sum, by);
        break;
      default:
        note(svcntp_b64(active, svcmpgt(active, sum, 50)));
        break;
    }
  }
  return svaddv(svptrue_b64(), sum);
}

int main(int argc, char** argv) {
  long values[301];
  for (int i = 0; i < 301; ++i) values[i] = i * i % 97;
  for (long by = 0; by < (takes_cold_paths(argc, argv) ? 16 : 4); ++by) {
    try {
      SHOW(hot_sum(values, 301, by));
    } catch (long thrown) {
      SHOW(thrown);
    }
  }
  SHOW(trace);
}
