/* The little of LiteRT 2.4's C API that translate.c calls. The wheel has the library but no
   headers. In an app, use those of the LiteRT SDK that you link: some calls differ by version. */
#include <stddef.h>

typedef void *Handle;
typedef struct { _Alignas(8) char opaque[256]; } TensorType; /* Room for a LiteRtRankedTensorType. */
enum { CPU = 1, READ = 0, WRITE = 1 };

/* Each gives 0 when all is well. */
int LiteRtCreateEnvironment(int option_count, const void *options, Handle *environment);
int LiteRtCreateModelFromFile(Handle environment, const char *path, Handle *model);
int LiteRtCreateOptions(Handle *options);
int LiteRtSetOptionsHardwareAccelerators(Handle options, int accelerators);
int LiteRtCreateCompiledModel(Handle environment, Handle model, Handle options, Handle *compiled);
int LiteRtGetModelSignature(Handle model, size_t index, Handle *signature);
int LiteRtGetSignatureInputName(Handle signature, size_t index, const char **name);
int LiteRtGetSignatureOutputName(Handle signature, size_t index, const char **name);
int LiteRtGetSignatureInputTensorByIndex(Handle signature, size_t index, Handle *tensor);
int LiteRtGetSignatureOutputTensorByIndex(Handle signature, size_t index, Handle *tensor);
int LiteRtGetRankedTensorType(Handle tensor, TensorType *type);
int LiteRtGetCompiledModelInputBufferRequirements(Handle compiled, size_t signature, size_t index, Handle *needs);
int LiteRtGetCompiledModelOutputBufferRequirements(Handle compiled, size_t signature, size_t index, Handle *needs);
int LiteRtCreateManagedTensorBufferFromRequirements(Handle environment, const TensorType *type, Handle needs, Handle *buffer);
int LiteRtGetTensorBufferPackedSize(Handle buffer, size_t *bytes);
int LiteRtLockTensorBuffer(Handle buffer, void **memory, int mode);
int LiteRtUnlockTensorBuffer(Handle buffer);
int LiteRtRunCompiledModel(Handle compiled, size_t signature, size_t input_count, Handle *inputs, size_t output_count, Handle *outputs);
