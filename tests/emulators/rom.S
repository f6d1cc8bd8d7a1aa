// A boot ROM for Bochs. It turns on 64-bit mode and AVX-512, and gives loader.c the image that `bochsrc` loads.

#define ROM 0xF0000
#define TABLES 0x1000
#define IMAGE 0x1000000
#define PRINTER 0x378

        .intel_syntax noprefix

        .section .reset, "ax"
        .code16
        ljmp ROM >> 4, 0
        .balign 16

        .section .boot, "ax"
boot:   cli
        lgdt cs:[descriptors - boot]
        mov eax, 0x33                   // protection and a floating-point unit
        mov cr0, eax
        .byte 0x66, 0xEA                // a far jump with a 32-bit offset
        .long protected_mode
        .word 8

        .code32
protected_mode:
        mov ax, 24
        mov ds, ax

        // Bochs loads the image in one piece, but places each block of memory when it is first touched.
        mov esi, IMAGE
1:      mov al, [esi]
        add esi, 0x10000
        cmp esi, IMAGE + IMAGE_BYTES + 0x10000
        jb 1b

        // Three levels of page tables map the first GiB to itself, in pages of 2 MiB.
        mov dword ptr ds:[TABLES], TABLES + 0x1003
        mov dword ptr ds:[TABLES + 0x1000], TABLES + 0x2003
        mov edi, TABLES + 0x2000
        mov eax, 0x83
1:      mov [edi], eax
        add eax, 0x200000
        add edi, 8
        cmp edi, TABLES + 0x3000
        jb 1b
        mov eax, TABLES
        mov cr3, eax

        mov eax, 0x40620                // PAE, SSE and XSAVE
        mov cr4, eax
        mov ecx, 0xC0000080             // EFER
        rdmsr
        or eax, 0x100                   // long mode
        wrmsr
        mov eax, 0x80000033             // paging too
        mov cr0, eax
        ljmp 16, offset long_mode

        .balign 8
segments:                               // none, 32-bit code, 64-bit code and data
        .quad 0, 0x00CF9B000000FFFF, 0x00209B0000000000, 0x00CF93000000FFFF
descriptors:
        .word 31
        .long segments
no_handlers:
        .fill 10

        .code64
long_mode:
        // Any fault now stops the machine.
        lidt [no_handlers]
        mov esp, IMAGE
        fninit
        xor ecx, ecx
        xor edx, edx
        mov eax, 0xE7                   // the x87, SSE, AVX and AVX-512 registers
        xsetbv

        mov edi, IMAGE
        call run_jobs
        ud2

// void put(const char *bytes, uint64_t length), to the printer, which is a file
        .globl put
put:    mov dx, PRINTER
        mov al, [rdi]
        out dx, al
        mov dx, PRINTER + 2
        mov al, 0x0D                    // the strobe
        out dx, al
        mov al, 0x0C
        out dx, al
        inc rdi
        dec rsi
        jnz put
        ret

// double fmod(double, double)
        .globl fmod
fmod:   movsd [rsp - 8], xmm1
        fld qword ptr [rsp - 8]
        movsd [rsp - 8], xmm0
        fld qword ptr [rsp - 8]
1:      fprem
        fnstsw ax
        test ah, 4                      // not yet reduced
        jnz 1b
        fstp qword ptr [rsp - 8]
        fstp st(0)
        movsd xmm0, [rsp - 8]
        ret
