// A minimal `clang -cc1`: takes cc1 arguments, compiles for x86-64.
#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/CompilerInvocation.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/VirtualFileSystem.h"

int main(int argc, const char** argv) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();

  clang::DiagnosticOptions options;
  clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), options,
                                       new clang::TextDiagnosticPrinter(llvm::errs(), options));
  clang::CompilerInstance compiler;
  if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), {argv + 1, argv + argc},
                                                 diagnostics))
    return 2;
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics();
  clang::EmitObjAction action;
  return compiler.ExecuteAction(action) ? 0 : 1;
}
