// The kernel around an ITEMWISE body. The including file defines ItemArguments and compute_item.
GLOBAL(itemwise, ItemArguments) {
    const ItemGrid &grid = a.grid_;
    int64_t each = grid.by_row ? grid.columns : 1, items = grid.rows * grid.columns;
    bool fault = false;
    FOR_EACH_ITEM (unit, grid.by_row ? grid.rows : items) {
        int64_t row = grid.by_row           ? unit
                      : items <= UINT32_MAX ? (uint32_t)unit / (uint32_t)grid.columns
                                            : unit / grid.columns;
        int64_t first = unit * each - row * grid.columns;
        for (int64_t column = first; column < first + each; column++)
            compute_item(&a, row, column, &fault);
    }
    if (fault)
        report_fault((Fault *)grid.fault_slot, grid.fault_code);
}
