"""The dtype singletons, under their names and aliases."""

from mytorch._C import _dtypes

bool = _dtypes["bool"]
uint8 = _dtypes["uint8"]
uint16 = _dtypes["uint16"]
uint32 = _dtypes["uint32"]
uint64 = _dtypes["uint64"]
int8 = _dtypes["int8"]
int16 = short = _dtypes["int16"]
int32 = int = _dtypes["int32"]
int64 = long = _dtypes["int64"]
float8_e4m3fn = _dtypes["float8_e4m3fn"]
float8_e5m2 = _dtypes["float8_e5m2"]
bfloat16 = _dtypes["bfloat16"]
float16 = half = _dtypes["float16"]
float32 = float = _dtypes["float32"]
float64 = double = _dtypes["float64"]
complex32 = chalf = _dtypes["complex32"]
complex64 = cfloat = _dtypes["complex64"]
complex128 = cdouble = _dtypes["complex128"]
