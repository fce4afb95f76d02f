package hardware

// WSLNode is the one device node through which WSL2 reaches all the GPUs of every vendor.
const WSLNode = "/dev/dxg"
