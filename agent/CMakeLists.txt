rota_module(records rota_base)
rota_module(cycle rota_records rota_calendar m)
rota_module(drain rota_cycle rota_kube)
