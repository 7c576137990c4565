"""The benchmarks. `ONEDNN_MAX_CPU_ISA=AVX2` runs any of them as on a processor that has only AVX2.

That variable holds OpenVINO and torch's convolutions. The other libraries each read a variable of their own
as they load, so those are set here, for resight and its peers alike. FFmpeg has none.
"""

import os

ONLY_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX,AVX_VNNI",
    "OPENCV_IPP": "avx2",
}

if os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() == "AVX2":
    os.environ.update(ONLY_AVX2)
